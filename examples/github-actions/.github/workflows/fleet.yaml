name: Fleet

# This event runs the target branch's workflow and program. The request is never checked out, so a fork's is safe too.
on: pull_request_target

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: fleet-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        stack: [prod]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci

      - name: Write the kubeconfig
        env:
          CONTENTS: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printenv CONTENTS > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      - name: Preview the merge
        uses: pulumi/actions@v7
        with:
          command: preview
          stack-name: ${{ matrix.stack }}
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          GITHUB_OWNER: acme
          GITHUB_TOKEN: ${{ secrets.FLEET_TOKEN }}
          PREVIEW_REF: ${{ github.event.pull_request.head.sha }}
          PREVIEW_REPORT_FILE: report.md

      - name: Post or update this cluster's comment
        if: ${{ !cancelled() && hashFiles('report.md') != '' }}
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: node comment.mjs report.md

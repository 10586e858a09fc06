preview:
  image: pulumi/pulumi-nodejs
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == $CI_DEFAULT_BRANCH
  parallel:
    matrix:
      - STACK: [prod]
  variables:
    PREVIEW_REF: $CI_MERGE_REQUEST_REF_PATH
    PREVIEW_REPORT_FILE: /tmp/report.md
  script:
    # The program comes from the target branch. The component fetches the request itself.
    - git fetch origin "$CI_DEFAULT_BRANCH" && git checkout --detach FETCH_HEAD
    - npm ci
    - pulumi preview --stack "$STACK"
  after_script:
    - if [ -f "$PREVIEW_REPORT_FILE" ]; then node comment.mjs "$PREVIEW_REPORT_FILE"; fi

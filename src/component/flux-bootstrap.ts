import * as pulumi from "@pulumi/pulumi";
import { InvalidArguments } from "../args/read-config";
import type { FluxBootstrapArgs } from "../args/types/flux-bootstrap";
import { obtainRelease } from "../flux/release/obtain";
import { type RenderedInstall, renderInstall } from "../flux/render/install";
import { renderSecrets } from "../flux/render/secrets";
import type { Environment } from "../lib/environment";
import { describeError, Failure } from "../lib/failure";
import { orUnknown } from "../lib/unknown";
import { checkStatusToken, observeWebhook } from "../notifications/resources";
import { plan } from "../plan/plan";
import { previewMerge } from "../preview-ref/observe";
import { registerSource } from "../sources";
import type { SourceResources } from "../sources/resources";
import { configure } from "./configure";
import type { ComponentContext } from "./context";
import { failRun } from "./interop/inline-program";
import { outputOf } from "./interop/outputs";
import { type ResolvedInputs, resolveInputs, toInput } from "./interop/values";
import { kustomizeIn } from "./kustomize";
import { COMPONENT_TYPE } from "./names";
import { observe } from "./observe";
import { register, type Results } from "./register";
import { openProviderEnvironment } from "./steps/provider-environment";
import { read } from "./steps/read";

/** Not a field of the class, because Pulumi's schema lists every field as an output. */
const registered = new WeakMap<FluxBootstrap, Promise<unknown>>();

/**
 * Installs Flux in a cluster and commits its manifests to the repository that it syncs.
 *
 * When an update succeeds, the controllers are available and Flux has applied that commit or a later one. When it
 * fails, the error names the cause and the remedy, and the next update carries on from there.
 */
export class FluxBootstrap extends pulumi.ComponentResource {
  /** What Flux had applied when the last gate passed, such as `main@sha1:…` or `v1.4.0@sha256:…`. It resolves only then. */
  readonly revision: pulumi.Output<string>;
  /**
   * The commit that holds Flux's files: ours, or the branch's tip if they were there already. With `oci` it is the digest
   * that the update resolved, or empty if only the cluster can log in.
   */
  readonly commit: pulumi.Output<string>;
  /** The URL that the cluster fetches from. */
  readonly url: pulumi.Output<string>;
  /** Flux's namespace. It resolves as soon as that exists, so a Secret that Flux needs can be put there. */
  readonly namespace: pulumi.Output<string>;
  /** The name of the source that Flux syncs from, for a `sourceRef`. It resolves once that exists. */
  readonly sourceName: pulumi.Output<string>;
  /** The name of the root Kustomization. It resolves once that exists. */
  readonly kustomizationName: pulumi.Output<string>;
  /** The name of the ConfigMap and the Secret of `variables`, for a `substituteFrom`. It resolves once they exist. */
  readonly variablesName: pulumi.Output<string | undefined>;
  /** The path that the forge calls with `webhook`, for your Ingress. It changes with `keyGeneration`, and always starts with `/hook/`. */
  readonly webhookPath: pulumi.Output<string | undefined>;
  /** The name of the Service in `namespace` that serves `webhookPath` on port 80. It resolves once that exists. */
  readonly webhookService: pulumi.Output<string | undefined>;
  /** The name of each controller's service account, by the controller's name. It resolves once they exist. */
  readonly serviceAccounts: pulumi.Output<Record<string, string>>;
  /**
   * The public half of the SSH key that pushes. In a Node program it resolves before Git is contacted, so that it can
   * be registered. In other languages it resolves at the end. It is unset with `oci`.
   */
  readonly pushPublicKey: pulumi.Output<string | undefined>;
  /**
   * The public half of the cluster's SSH key. In a Node program it resolves before Git is contacted, so that it can
   * be registered. In other languages it resolves at the end. It is unset with `oci`.
   */
  readonly syncPublicKey: pulumi.Output<string | undefined>;

  constructor(name: string, args: FluxBootstrapArgs, opts: pulumi.ComponentResourceOptions = {}) {
    // The arguments stay out of the state: a credential among them need not be marked as a secret.
    super(COMPONENT_TYPE, name, {}, opts);

    const resolving = resolveInputs(args);
    const opening = resolving.then(() => openProviderEnvironment(this));
    const release = async (): Promise<void> => (await opening.catch(() => undefined))?.release();
    const fail = async (error: unknown): Promise<never> => {
      await release();
      return failRun(this, name, withoutStack(this, error));
    };
    const started = Promise.all([resolving, opening])
      .then(([inputs, environment]) => start(this, name, opts, inputs, environment))
      .catch(fail);
    const finished = started.then((stage) => bootstrap(stage).then((results) => release().then(() => results), fail));
    registered.set(this, finished);

    this.pushPublicKey = outputOf(started, ({ source }) => source.pushPublicKey);
    this.syncPublicKey = outputOf(started, ({ source }) => source.syncPublicKey);
    this.url = outputOf(started, ({ context, source }) => toInput(source.url, context.config.secretValues));
    this.namespace = outputOf(finished, ({ namespace }) => namespace);
    this.commit = outputOf(finished, ({ commit }) => commit);
    this.revision = outputOf(finished, ({ revision }) => revision);
    this.sourceName = outputOf(finished, ({ sourceName }) => sourceName);
    this.kustomizationName = outputOf(finished, ({ kustomizationName }) => kustomizationName);
    this.variablesName = outputOf(finished, ({ variablesName }) => variablesName);
    this.serviceAccounts = outputOf(finished, ({ serviceAccounts }) => serviceAccounts);
    this.webhookPath = outputOf(finished, ({ webhookPath }) => webhookPath);
    this.webhookService = outputOf(finished, ({ webhookService }) => webhookService);
    const { revision, commit, url, pushPublicKey, syncPublicKey, webhookPath, webhookService } = this;
    const { namespace, sourceName, kustomizationName, variablesName, serviceAccounts } = this;
    const names = { namespace, sourceName, kustomizationName, variablesName, serviceAccounts };
    this.registerOutputs({
      revision,
      commit,
      url,
      pushPublicKey,
      syncPublicKey,
      webhookPath,
      webhookService,
      ...names,
    });
  }

  /** `dependsOn` awaits this before it collects our children, so the last gate is among them. */
  protected override async initialize(): Promise<void> {
    // Called from within `super`, before the work has been started.
    await Promise.resolve();
    await registered.get(this);
  }
}

interface Started {
  readonly context: ComponentContext;
  readonly rendered: RenderedInstall;
  readonly source: SourceResources;
}

/** Reads the arguments and the release, and registers the source's keys. The public keys are known after this. */
async function start(
  component: FluxBootstrap,
  name: string,
  opts: pulumi.ComponentResourceOptions,
  inputs: ResolvedInputs,
  environment: Environment,
): Promise<Started> {
  const context = await configure(component, name, opts, inputs, environment);
  if (hasProvider(component)) {
    context.log(
      "info",
      "The Kubernetes provider passed to this component is not used: kubeconfig and context choose the cluster.",
    );
  }
  const rendering = render(context);
  const [rendered, source] = await Promise.all([rendering, registerSource(context, rendering)]);
  return { context, rendered, source };
}

async function render(context: ComponentContext): Promise<RenderedInstall> {
  const { version, manifests, components } = context.config;
  const request = { version, manifests, components };
  const { state: release, problem } = await read(context, "release", request, (step) => obtainRelease(request, step));
  if (release) return renderInstall(context.config, release);
  throw problem ? context.error(problem) : new Error("The release must be known in a preview");
}

/** The flow of every preview and update: observe, plan, register. */
async function bootstrap({ context, rendered, source }: Started): Promise<Results> {
  const { config, component, preview } = context;
  const observingWebhook = observeWebhook(context);
  const renderingSecrets = Promise.all([source.credentials, observingWebhook]).then(([{ secretData }, webhook]) =>
    renderSecrets(config, secretData, webhook?.token),
  );
  const [{ observed, provider, managedFiles }, secrets, webhook] = await Promise.all([
    observe(context, source, rendered, renderingSecrets),
    renderingSecrets,
    observingWebhook,
    checkStatusToken(context),
  ]);
  const desired = {
    config,
    rendered: { ...rendered, managedFiles },
    secrets,
    owner: { stack: stackName(), urn: context.urn },
    hasProvider: hasProvider(component),
    newToken: orUnknown(preview ? undefined : new Date().toISOString()),
  };
  const planned = plan(desired, { ...observed, webhookFault: webhook?.fault });
  const mergeProblems = await previewMerge(
    context,
    { source, kustomize: kustomizeIn(provider), crds: rendered.objects },
    observed,
  );
  if ("refusals" in planned) {
    for (const text of planned.warnings) context.log("warn", text);
    throw context.error(...planned.refusals, ...mergeProblems);
  }
  if (preview) context.log("info", planned.summary);
  for (const { level, text } of planned.messages) context.log(level, text);
  const [mergeProblem, ...others] = mergeProblems;
  if (mergeProblem) throw context.error(mergeProblem, ...others);
  return register(context, provider, { source, webhook }, desired, planned);
}

/** Pulumi prints an expected error beside the component, and without a stack trace. */
function withoutStack(component: pulumi.Resource, error: unknown): unknown {
  if (error instanceof Failure) return new pulumi.ResourceError(describeError(error), component, true);
  return error instanceof InvalidArguments ? new pulumi.ResourceError(error.message, component, true) : error;
}

function hasProvider(component: pulumi.Resource): boolean {
  return component.getProvider("kubernetes:core/v1:Namespace") !== undefined;
}

function stackName(): string {
  const projectAndStack = `${pulumi.getProject()}/${pulumi.getStack()}`;
  try {
    return `${pulumi.getOrganization()}/${projectAndStack}`;
  } catch {
    // `setMocks` has defaults for the project and the stack, but none for the organization.
    return `organization/${projectAndStack}`;
  }
}

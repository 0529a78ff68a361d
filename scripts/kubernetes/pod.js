// One pod of the stand-in kubelet. Each container's command runs as a local process, and the image only picks a behaviour:
// `missing` is never pulled, `slow-registry` is pulled at the third try, and `idle` runs no process until it is released.
// Nor does a container with no command, since there is no entry point to run.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const MESSAGE_BYTES = 4096;
const MESSAGE_BYTES_OF_POD = 12 * 1024;
const RETRY_EVERY = 200;

/** As Kubernetes does it: `$(NAME)` is replaced if NAME is set, and `$$` is one dollar sign. */
const expand = (text, env) =>
  text.replace(/\$\$|\$\(([^)]*)\)/g, (all, name) => (all === '$$' ? '$' : (env[name] ?? all)));

export class Pod {
  logs = new Map();
  hasEnded = false;
  #states = new Map();
  #running = new Set();
  #isHalted = false;
  #reported = Promise.resolve();
  #status = { phase: 'Pending' };
  #life;
  #removal;

  constructor(api, { metadata, spec }, folder) {
    Object.assign(this, { api, metadata, spec, folder });
    this.home = `/api/v1/namespaces/${metadata.namespace}`;
    this.#life = this.#live().catch((error) => this.#isHalted || console.error(error));
  }

  /** Ends the containers of the image `idle` with code 0. */
  release() {
    for (const container of this.#running) container.release?.();
  }

  /** As when the node runs short of something. */
  evict(message) {
    Object.assign(this.#status, { reason: 'Evicted', message });
    return this.halt('SIGKILL');
  }

  halt(signal) {
    this.#isHalted = true;
    for (const container of this.#running) container.kill(signal);
    return this.#life;
  }

  remove() {
    this.#removal ??= (async () => {
      const killing = setTimeout(() => this.halt('SIGKILL'), this.spec.terminationGracePeriodSeconds * 1000);
      await this.halt('SIGTERM');
      clearTimeout(killing);
      await this.api.call('DELETE', `${this.home}/pods/${this.metadata.name}?gracePeriodSeconds=0`).catch(() => {});
    })();
    return this.#removal;
  }

  async #live() {
    const { initContainers = [], containers, volumes = [] } = this.spec;
    const sidecars = [];
    let isWell = true;
    for (const volume of volumes) await this.#mount(volume);
    for (const container of initContainers) {
      if (container.restartPolicy === 'Always') sidecars.push(this.#run(container));
      else isWell &&= (await this.#run(container)) === 0;
    }
    if (isWell) isWell = (await Promise.all(containers.map((each) => this.#run(each)))).every((code) => code === 0);
    this.#isHalted = true;
    for (const container of this.#running) container.kill('SIGTERM');
    await Promise.all(sidecars);
    this.hasEnded = true;
    this.#status.phase = isWell && !this.#status.reason ? 'Succeeded' : 'Failed';
    await this.#report();
  }

  async #secret(name) {
    const found = await this.api.call('GET', `${this.home}/secrets/${name}`).catch(() => undefined);
    const entries = Object.entries(found?.data ?? {}).map(([key, value]) => [key, Buffer.from(value, 'base64')]);
    return found && Object.fromEntries(entries);
  }

  async #mount({ name, secret }) {
    await mkdir(join(this.folder, name), { recursive: true });
    for (let tries = 0; secret && !this.#isHalted; tries++) {
      const data = await this.#secret(secret.secretName);
      if (data) {
        const items = secret.items ?? Object.keys(data).map((key) => ({ key, path: key }));
        for (const { key, path } of items) await writeFile(join(this.folder, name, path), data[key] ?? '');
        return;
      }
      if (tries === 0) {
        await this.#report();
        const { name: pod, namespace, uid } = this.metadata;
        await this.api.call('POST', `${this.home}/events`, {
          metadata: { generateName: `${pod}.` },
          involvedObject: { kind: 'Pod', name: pod, namespace, uid },
          type: 'Warning',
          reason: 'FailedMount',
          message: `MountVolume.SetUp failed for volume "${name}" : secret "${secret.secretName}" not found`,
        });
      }
      await sleep(RETRY_EVERY);
    }
  }

  /** The container's environment, or else the reason why it must wait. */
  async #prepare({ image, env = [], envFrom = [] }, tries) {
    if (/[A-Z]/.test(image))
      return { waiting: { reason: 'InvalidImageName', message: 'repository name must be lowercase' } };
    if (image.startsWith('missing') || (image.startsWith('slow-registry') && tries < 2)) {
      const pulling = `failed to pull and unpack image "${image}": not found`;
      const backOff = { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` };
      return { waiting: tries < 2 ? { reason: 'ErrImagePull', message: pulling } : backOff };
    }
    const variables = {};
    const missing = (name) => ({
      waiting: { reason: 'CreateContainerConfigError', message: `secret "${name}" not found` },
    });
    for (const { secretRef } of envFrom) {
      const data = await this.#secret(secretRef.name);
      if (!data) return missing(secretRef.name);
      for (const [key, value] of Object.entries(data)) variables[key] = String(value);
    }
    for (const { name, value = '', valueFrom } of env) {
      const { secretKeyRef } = valueFrom ?? {};
      const data = secretKeyRef && (await this.#secret(secretKeyRef.name));
      if (secretKeyRef && !data) return missing(secretKeyRef.name);
      variables[name] = secretKeyRef ? String(data[secretKeyRef.key]) : expand(value, variables);
    }
    return { variables };
  }

  async #run(container) {
    const { name, command = [], args = [], volumeMounts = [], terminationMessagePath } = container;
    let prepared = await this.#prepare(container, 0);
    for (let tries = 1; prepared.waiting && !this.#isHalted; tries++) {
      await this.#report(name, prepared);
      await sleep(RETRY_EVERY);
      prepared = await this.#prepare(container, tries);
    }
    const messageFile = join(this.folder, `${name}.message`);
    await writeFile(messageFile, '');
    if (this.#isHalted) return undefined;

    // There is no mount namespace, so a variable that names a mounted path is pointed at the folder that stands for it.
    const places = volumeMounts.map((mount) => [mount.mountPath, join(this.folder, mount.name)]);
    const local = (value) => {
      const place = places.find(([path]) => value === path || value.startsWith(`${path}/`));
      return value === terminationMessagePath ? messageFile : place ? value.replace(place[0], place[1]) : value;
    };
    const env = Object.fromEntries(Object.entries(prepared.variables).map(([key, value]) => [key, local(value)]));
    const log = Object.assign(new EventEmitter(), { lines: [], hasEnded: false });
    this.logs.set(name, log);
    if (this.spec.containers.includes(container)) this.#status.phase = 'Running';
    const words = [...command, ...args].map((word) => expand(word, env));
    const ending =
      container.image.startsWith('idle') || command.length === 0 ? this.#idle() : this.#execute(words, env, log);
    await this.#report(name, { running: {} });
    const { exitCode, failure } = await ending;
    log.hasEnded = true;
    log.emit('end');

    // The kubelet reads the end of the file, and then keeps the beginning of that, up to the container's share.
    const share = Math.floor(
      MESSAGE_BYTES_OF_POD / (this.spec.containers.length + (this.spec.initContainers?.length ?? 0)),
    );
    const message = failure ?? String((await readFile(messageFile)).subarray(-MESSAGE_BYTES).subarray(0, share));
    const isOverLimit = exitCode === 137 && !this.#isHalted && container.resources?.limits?.memory;
    const reason = failure ? 'StartError' : isOverLimit ? 'OOMKilled' : exitCode === 0 ? 'Completed' : 'Error';
    await this.#report(name, { terminated: { exitCode, reason, message } });
    return exitCode;
  }

  #idle() {
    return new Promise((resolve) => {
      const end = (exitCode) => this.#running.delete(container) && resolve({ exitCode });
      const container = { kill: () => end(143), release: () => end(0) };
      this.#running.add(container);
    });
  }

  async #execute([program, ...args], env, log) {
    const options = { cwd: this.folder, env: { PATH: process.env.PATH, ...env }, detached: true };
    const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    const container = {
      kill(signal) {
        try {
          if (child.pid) process.kill(-child.pid, signal);
        } catch {
          // It has just ended.
        }
      },
    };
    this.#running.add(container);
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (text) => {
        log.lines.push({ at: Date.now(), text });
        log.emit('line', log.lines.at(-1));
      });
    }
    child.on('exit', () => container.kill('SIGKILL'));
    try {
      const [code, signal] = await once(child, 'close');
      return { exitCode: code ?? (signal === 'SIGKILL' ? 137 : 143) };
    } catch {
      return { exitCode: 128, failure: `exec: "${program}": executable file not found in $PATH` };
    } finally {
      this.#running.delete(container);
    }
  }

  #report(name, state) {
    if (name) this.#states.set(name, state);
    const statuses = (containers = []) =>
      containers.map(({ name, image }) => {
        const {
          waiting = null,
          running = null,
          terminated = null,
        } = this.#states.get(name) ?? {
          waiting: { reason: 'ContainerCreating' },
        };
        return { name, image, imageID: '', ready: false, restartCount: 0, state: { waiting, running, terminated } };
      });
    const status = {
      ...this.#status,
      initContainerStatuses: statuses(this.spec.initContainers),
      containerStatuses: statuses(this.spec.containers),
    };
    const path = `${this.home}/pods/${this.metadata.name}/status`;
    this.#reported = this.#reported
      .then(() => this.api.call('PATCH', path, { status }))
      .catch((error) => error.status === 404 || this.#isHalted || console.error(error));
    return this.#reported;
  }
}

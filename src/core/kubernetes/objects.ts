import type { Json, JsonObject } from '../../model/base/json.js';

// The fields of Kubernetes' objects that Tidegate reads. The API server leaves out whatever is empty.

export interface KubernetesObject {
  apiVersion?: string;
  kind?: string;
  metadata: {
    name: string;
    uid: string;
    namespace?: string;
    resourceVersion?: string;
    deletionTimestamp?: string;
    deletionGracePeriodSeconds?: number;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
}

export interface Resource extends KubernetesObject {
  status?: Json;
}

interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface Job extends KubernetesObject {
  status?: { conditions?: Condition[] };
}

export interface Terminated {
  exitCode: number;
  reason?: string;
  message?: string;
}

export interface ContainerStatus {
  name: string;
  image?: string;
  state?: { waiting?: { reason?: string; message?: string }; running?: object; terminated?: Terminated };
}

interface Container {
  name: string;
  restartPolicy?: string;
  resources?: { limits?: JsonObject };
}

export interface Pod extends KubernetesObject {
  spec: { containers: Container[]; initContainers?: Container[]; ephemeralContainers?: Container[] };
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

export interface ClusterEvent extends KubernetesObject {
  involvedObject: { uid?: string };
  type?: string;
  reason?: string;
  message?: string;
}

export function conditionOf({ status }: Job | Pod, type: string, value = 'True'): Condition | undefined {
  return status?.conditions?.find((each) => each.type === type && each.status === value);
}

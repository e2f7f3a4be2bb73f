// What the server sends: see ../views. Times are seconds since 1970, by the cluster's clock.

type Maybe<T> = T | null;
type Params = Record<string, string>;
type Address = { view: string; params: Params };
type Named = { namespace: string; name: string; uid?: string };
type Paging = { page: number; size: number; total: number };
type Gauge = { name: string; part: Maybe<number>; text: string };
type Pause = { reason: Maybe<string>; until: Maybe<number>; stored: object };
type Remedy = { change: string; command: string };
type Band = [number, number];
type Links = { jobs: JobRow[]; total: number };

interface Frame {
  address: Address;
  now: number;
  server: string;
  /** The one namespace that is shown, if the user may not read all. */
  only: Maybe<string>;
  /** The kinds that the user may not list. */
  hidden: string[];
  readOnly: boolean;
  outage: Maybe<string>;
  warning: Maybe<string>;
  data?: { queue?: string };
  /** What the address must say before the view can be shown. */
  missingParams?: Params;
  absent?: string;
}

type ViewProps<Data> = { data: Data; frame: Frame; params: Params };

interface Order extends Partial<Named> {
  action: "cancel" | "approve" | "priority" | "rerun" | "pause" | "resume";
  kind: "job" | "run" | "queue" | "pool";
  attempt?: number;
  pause?: object;
  failed?: boolean;
}

interface JobRow extends Named {
  title: string;
  values: string;
  blockers: (Address & { text: string })[];
  team: string;
  run: Maybe<string>;
  phase: string;
  reason: Maybe<string>;
  message: string;
  attempts: number;
  request: Record<string, string>;
  submitted: number;
  started: Maybe<number>;
  finished: Maybe<number>;
  underWay: boolean;
  estimatedStart: Maybe<number>;
  estimatedEnd: Maybe<number>;
}

type Failure = JobRow & { lastAttempt: Maybe<number> };

interface Approval extends Named {
  label: string;
  message: string;
  by: Maybe<string>;
  at: Maybe<number>;
  isOpen: boolean;
  isDue: boolean;
  canApprove: boolean;
}

interface Block extends Named {
  id: string;
  title: string;
  values: string;
  team: string;
  phase: Maybe<string>;
  earlierAttempt: Maybe<number>;
  when: "past" | "now" | "future" | "idle";
  start: number;
  end: Maybe<number>;
  backfilled: boolean;
  request: string;
  bands: Band[];
  faint: boolean;
}

type Reservation = Named & { start: number; end: Maybe<number>; bands: Maybe<Band[]> };

interface TimelineData {
  begin: number;
  end: number;
  resource: string;
  resources: string[];
  budget: number;
  ticks: { at: number; text: string }[];
  leftOut: number;
  blocks: Block[];
  reserved: Reservation[];
}

interface Counts {
  running: number;
  waiting: number;
  awaitingRelease: number;
  ended: number;
}

type NodeGroup = { name: string; nodes: number; coming: number; limit: string; canGrow: boolean; failure: string };
type Autoscaling = { autoscalers: string[]; isElastic: boolean; unseen: string; groups: NodeGroup[] };

interface QueueData {
  autoscaling: Maybe<Autoscaling>;
  queues: string[];
  queue: string;
  summary: Maybe<{
    gauges: Gauge[];
    pause: Maybe<Pause>;
    canPause: boolean;
    problem: Maybe<string>;
    hiddenJobs: { running: number; waiting: number };
  }>;
  elsewhere: Record<string, number>;
  counts: Counts;
  choices: { namespace: string[]; team: string[]; phase: string[] };
  timeline: Maybe<TimelineData>;
  rows: JobRow[];
  paging: Paging;
}

interface Standing {
  team: string;
  weight: number;
  share: Maybe<number>;
  claimed: number;
  use: number;
  of: number;
  limit: string;
}

interface Why {
  dependsOn: string;
  chain: Links;
  stuck: JobRow;
  place: Maybe<{ number: number; of: number; line: string; team: Maybe<string> }>;
  team: Maybe<Standing>;
  blockers: Links;
  hiddenBlockers: number;
  waiters: Links;
  foreignPods: (Named & { node: string; requests: string })[];
  autoscaling: Maybe<Autoscaling>;
  remedies: Remedy[];
  advisedPriority: Maybe<number>;
  releases: { target: string; answer: string; message: string }[];
}

type Attempt = { number: number; runner: string; machine: Maybe<string>; exitCode: Maybe<number> };

interface JobData {
  job: JobRow;
  queue: string;
  command: string;
  image: Maybe<string>;
  workload: Maybe<string>;
  priority: number;
  maxPriority: Maybe<number>;
  waited: Maybe<number>;
  parent: Maybe<Named & { label: string }>;
  members: Maybe<{ rows: JobRow[]; paging: Paging }>;
  failure: Maybe<Failure>;
  reruns: (JobRow & { number: number })[];
  logElsewhere: Maybe<string>;
  outputs: Record<string, string>;
  approval: Maybe<Approval>;
  use: Gauge[];
  attempts: Attempt[];
  why: Maybe<Why>;
  timeline: Maybe<TimelineData>;
  can: { cancel: boolean; priority: boolean };
}

interface RunBrief extends Named {
  state: string;
  attempt: number;
  about: string[];
  submitted: number;
  finished: Maybe<number>;
  ended: number;
  total: number;
  gist: string;
}

type RunsData = { runs: RunBrief[]; paging: Paging };
type Stage = JobRow & { label: string; matrix: Record<string, number>; needs: string[] };

type RerunPlan = { jobs: string[]; newerWork: Maybe<string> };

interface RunData {
  run: RunBrief;
  estimatedEnd: Maybe<number>;
  dependsOn: string;
  failure: Maybe<Failure>;
  stages: Stage[];
  rows: JobRow[];
  paging: Paging;
  approvals: Approval[];
  canCancel: boolean;
  whyNoRerun: Maybe<string>;
  rerunAll: Maybe<RerunPlan>;
  rerunFailed: Maybe<RerunPlan>;
}

type Team = { name: string; counts: Maybe<Counts>; standing: Maybe<Standing> };

interface UsageRow {
  team: string;
  share: number;
  cpuHours: number;
  jobs: number;
  meanWait: Maybe<number>;
  longestWait: Maybe<number>;
}

interface TeamsData {
  queues: string[];
  queue: string;
  isShared: Maybe<boolean>;
  days: number;
  usage: Maybe<{ isHidden: boolean; rows: UsageRow[] }>;
  watchedSince: number;
  teams: Team[];
  times: number[];
  budget: number;
  curves: { name: string; use: number[]; wait: Maybe<number>[] }[];
}

interface Pool extends Named {
  profile: string;
  queue: string;
  labels: string[];
  runners: { busy: number; starting: number; idle: number };
  slots: Maybe<number>;
  freeSlots: Maybe<number>;
  slotUsers: Record<string, number>;
  shortage: Maybe<string>;
  canPause: boolean;
  queued: number;
  warm: number;
  why: string;
  problem: Maybe<string>;
  pause: Maybe<Pause>;
}

interface Target {
  repository: Maybe<string>;
  style: Maybe<string>;
  action: Maybe<string>;
  latest: Maybe<string>;
  probed: Maybe<number>;
  problem: Maybe<string>;
}

interface ReleaseCard extends Named {
  target: Maybe<Target>;
  awaited: { what: string; message: string; remedy: Maybe<Remedy>; waiters: Links }[];
}

type PoolsData = { pools: Pool[]; targets: ReleaseCard[] };

type Piece = { text: string; marks?: string[]; colour?: Maybe<string>; background?: Maybe<string> };
type LogName = { namespace: string; name: string; attempt: number };
type LogWindow = { first: number; total: number; bytes: number; rows: Piece[][]; open: boolean; note: Maybe<string> };

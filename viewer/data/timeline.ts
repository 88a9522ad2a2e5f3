// The trace, as the rest of the viewer sees it.

import type { Item } from "./chunk";
import type {
  Cause,
  Manifest,
  Process,
  Stacks,
  StepPlace,
  Thread,
  TrackId,
  WaitSite,
} from "./manifest";
import { chunkJson, type Source } from "./source";
import { Store } from "./store";
import { Track } from "./track";

const MANIFEST_CHUNK = 0;
const STACKS_CHUNK = 1;

export class Timeline {
  readonly store: Store;
  /** The names of the kinds of cause. */
  readonly kinds: string[];
  /** Together they hold the path of causes. */
  readonly pathTracks: Track[];
  private readonly tracks: Track[];
  private readonly processByThread: Process[] = [];
  private readonly causeById = new Map<number, Cause>();
  private readonly pathKeysByThread: number[][] = [];
  private loadedStacks: Promise<Stacks> | null = null;

  static async load(source: Source): Promise<Timeline> {
    return new Timeline(await chunkJson(source, MANIFEST_CHUNK), source);
  }

  constructor(
    readonly manifest: Manifest,
    source: Source,
  ) {
    this.store = new Store(source);
    this.tracks = manifest.tracks.map((levels) => new Track(this.store, levels));
    this.kinds = manifest.kinds.map(({ name }) => name);
    const paths = manifest.report ? [manifest.report.path, manifest.report.sharedPath] : [];
    this.pathTracks = paths.flatMap((id) => this.track(id) ?? []);
    for (const process of manifest.processes) {
      for (const id of process.threads) this.processByThread[id] = process;
    }
    for (const cause of manifest.report?.causes ?? []) this.causeById.set(cause.id, cause);
    for (const [key, { thread }] of manifest.report?.pathKeys.entries() ?? []) {
      this.pathKeysByThread[thread] ??= [];
      this.pathKeysByThread[thread].push(key);
    }
  }

  track(id: TrackId): Track;
  track(id: TrackId | null): Track | null;
  track(id: TrackId | null): Track | null {
    return id === null ? null : this.tracks[id];
  }

  thread(id: number): Thread {
    return this.manifest.threads[id];
  }

  processOf(thread: Thread): Process | undefined {
    return this.processByThread[thread.id];
  }

  /** Of a marker, or of what ended a wait; empty if it has none. */
  nameOf({ source }: Item): string {
    return source === null ? "" : this.manifest.sources[source];
  }

  /** What an interval waited on, where that is known. */
  siteOf({ number }: Item): WaitSite | null {
    return number ? this.manifest.sites[number] : null;
  }

  cause(id: number): Cause | undefined {
    return this.causeById.get(id);
  }

  /** What a key of the path's track stands for. */
  pathStep(key: number): { cause?: Cause } & StepPlace {
    const step = this.manifest.report?.pathKeys[key];
    return step ? { ...step, cause: this.cause(step.cause) } : { thread: -1, site: null };
  }

  pathKeysOf(thread: Thread): number[] {
    return this.pathKeysByThread[thread.id] ?? [];
  }

  /** The threads that the path passes through for this cause, those with most of it first. */
  threadsOfCause({ id }: Cause): Thread[] {
    const times = new Map<number, number>();
    for (const { cause, thread, ns } of this.manifest.report?.pathKeys ?? []) {
      if (cause === id && thread >= 0) times.set(thread, (times.get(thread) ?? 0) + ns);
    }
    return [...times].sort((a, b) => b[1] - a[1]).map(([thread]) => this.thread(thread));
  }

  stacks(): Promise<Stacks> {
    this.loadedStacks ??= chunkJson(this.store.source, STACKS_CHUNK);
    return this.loadedStacks;
  }
}

/** What the user has chosen, and its form in the address. */
import type { Settings } from "./data";
import type { Profile } from "./profile";
import { Search } from "./search";
import { type Frame, rootOf } from "./tree";

/** A search hit is shown with at least this share of the width. */
const MIN_HIT_SHARE = 0.02;

function isWithin(frame: Frame, top: Frame): boolean {
  let above: Frame | null = frame;
  while (above && above.depth > top.depth) above = above.caller;
  return above === top;
}

export class View {
  icicle: boolean;
  reversed: boolean;
  root: Frame;
  zoomed: Frame;
  /** The frame that the keys move and act on. */
  current: Frame | null = null;
  query = "";
  /** Null while the query is empty. */
  search: Search | null = null;
  private hits: Iterator<Frame, undefined> | null = null;

  constructor(
    private readonly profile: Profile,
    private readonly settings: Settings,
  ) {
    this.icicle = settings.icicle;
    this.reversed = settings.reversed;
    this.root = rootOf(profile, this.reversed);
    this.zoomed = this.root;
  }

  setReversed(reversed: boolean): void {
    if (reversed === this.reversed) return;
    this.reversed = reversed;
    this.root = rootOf(this.profile, reversed);
    [this.zoomed, this.current, this.hits] = [this.root, null, null];
  }

  setQuery(query: string): void {
    this.query = query;
    this.search = query ? new Search(this.profile, query) : null;
    this.hits = null;
  }

  /** Makes the search's next hit the current frame, and zooms as little as it takes to show it. */
  toNextHit(): void {
    let hit = this.hits?.next().value;
    if (!hit) {
      this.hits = this.search?.hits(this.root) ?? null;
      hit = this.hits?.next().value;
    }
    if (!hit) return;
    this.current = hit;
    const shows = (top: Frame) => hit.width >= top.width * MIN_HIT_SHARE;
    if (isWithin(hit, this.zoomed) && shows(this.zoomed)) return;
    this.zoomed = hit;
    while (this.zoomed.caller && shows(this.zoomed.caller)) this.zoomed = this.zoomed.caller;
  }

  /** Holds only what differs from how the file opens. */
  get fragment(): string {
    const fields = new URLSearchParams();
    for (const name of ["icicle", "reversed"] as const) {
      if (this[name] !== this.settings[name]) fields.set(name, this[name] ? "1" : "0");
    }
    if (this.zoomed !== this.root) fields.set("zoom", this.zoomed.path.join("."));
    if (this.query) fields.set("s", this.query);
    return `#${fields}`;
  }

  /** Whatever does not parse is left as the file opens. */
  restore(fragment: string): void {
    const fields = new URLSearchParams(fragment.slice(1));
    const flag = (name: "icicle" | "reversed") =>
      fields.has(name) ? fields.get(name) === "1" : this.settings[name];
    this.icicle = flag("icicle");
    this.setReversed(flag("reversed"));
    this.setQuery(fields.get("s") ?? "");
    this.zoomed = this.root.follow(fields.get("zoom")?.split(".").map(Number) ?? []);
    this.current = null;
  }
}

// Changes that wait on this device until the server has them: the teacher's ratings, a student's Stop.

import { randomId } from "./random.js";
import { post } from "./server.js";

export class Pending {
  #sending = null;

  /**
   * Paths are relative to `root`, and `scope` keeps different people's changes apart.
   * `report` is called after each attempt, with the Error of a change that was refused for good.
   */
  constructor(root, scope, report = () => {}) {
    Object.assign(this, { root, report, prefix: `groupwork-change:${scope}:` });
    setInterval(() => this.send(), 2000);
    addEventListener("online", () => this.send());
  }

  /** Keeps a change, and resolves after the first attempt to send it. */
  put(path, fields = {}) {
    const change = { id: randomId(), path, fields, madeMs: Date.now() };
    localStorage.setItem(this.prefix + change.id, JSON.stringify(change));
    return this.send();
  }

  /** The changes that the server does not have yet, the earliest first. */
  waiting() {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .filter(Boolean)
      .sort((a, b) => a.madeMs - b.madeMs);
  }

  send() {
    if (!this.waiting().length) return Promise.resolve();
    this.#sending ??= this.#sendAll().finally(() => {
      this.#sending = null;
    });
    return this.#sending;
  }

  async #sendAll() {
    while (this.waiting().length) {
      const [{ id, path, fields, madeMs }] = this.waiting();
      let refusal = null;
      try {
        const age = Math.max(0, Date.now() - madeMs) / 1000;
        await post(this.root + path, { ...fields, change_id: id, age_s: age });
      } catch (error) {
        // A lost connection, a full disk or a browser that is signed out can all be mended.
        if (!error.status || error.status >= 500 || error.status === 401) return this.report(null);
        refusal = error;
      }
      localStorage.removeItem(this.prefix + id);
      this.report(refusal);
    }
  }
}

/** The teacher's ratings, which every page of hers sends on. */
export class PendingRatings extends Pending {
  constructor(report) {
    super("/", "ratings", report);
  }

  give(activity, group, quality) {
    return this.put(`activities/${activity}/groups/${group}/rating`, { quality });
  }

  /** The group's latest rating that is still waiting ("" if she took it back), or undefined. */
  of(group) {
    return this.waiting()
      .filter(({ path }) => path.includes(`/${group}/`))
      .pop()?.fields.quality;
  }
}

// Taps wait on the device until the server has them on disk. They hold ids, never names.

import { Clock } from "./clock.js";
import { ask } from "./server.js";

const BATCH = 200;

export class Outbox {
  #sending = false;

  /** `scope` is "teacher" or a group's id: a new link for the same group sends what an old one left. */
  constructor(root, scope, clock, report = () => {}) {
    Object.assign(this, { root, clock, report, prefix: `groupwork-tap:${scope}:` });
    setInterval(() => this.send(), 2000);
    addEventListener("online", () => this.send());
  }

  /** Each tap has a key of its own, so that two tabs cannot overwrite each other's. */
  put(tap) {
    localStorage.setItem(this.prefix + tap.id, JSON.stringify(tap));
    this.send();
  }

  waiting() {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .filter(Boolean)
      .sort((a, b) => a.at - b.at);
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    try {
      while (this.waiting().length) await this.#deliver(this.waiting().slice(0, BATCH));
    } catch (error) {
      this.report({ error });
    } finally {
      this.#sending = false;
    }
  }

  async #deliver(batch) {
    if (!batch.every(Clock.certain)) await this.clock.synchronise(this.root);
    const taps = batch.map((tap) => {
      const { id, group, student, code, revision, revised_at, link } = tap;
      return { id, group, student, code, revision, revised_at, link, at: this.clock.settle(tap) };
    });
    const response = await ask(`${this.root}taps`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ taps }),
    });
    const { refused } = await response.json();
    for (const { id, revision } of taps) {
      // A correction made while this was under way stays for the next round.
      const kept = JSON.parse(localStorage.getItem(this.prefix + id));
      if (kept?.revision === revision) localStorage.removeItem(this.prefix + id);
    }
    this.report({ refused });
  }
}

// Sends a table's sound to the laptop. Through a short outage it waits in memory; older sound is dropped.

import { ask, pause } from "./server.js";

const MOST_WAITING_S = 15;
// A second is taken to follow the last one unless the clock says that it is this far off.
const DRIFT_S = 1.5;
const STOP = [403, 404, 409];

export const sendSamples = (url, body) =>
  ask(url, { method: "POST", body, headers: { "content-type": "application/octet-stream" } });

export class SoundSender {
  /** `onRefusal` gets the error of an answer after which the microphone must be switched off. */
  constructor(url, clock, onRefusal) {
    Object.assign(this, { url, clock, onRefusal, waiting: [], nextAt: 0, sending: null });
  }

  /** Takes a second of samples that has just ended. */
  add(samples) {
    const byClock = this.clock.now() - 1;
    const at = Math.abs(byClock - this.nextAt) < DRIFT_S ? this.nextAt : byClock;
    this.nextAt = at + 1;
    this.waiting = [...this.waiting, { at, samples }].slice(-MOST_WAITING_S);
    this.sending ??= this.send().then(() => {
      this.sending = null;
    });
  }

  /** Marks a break in the sound. */
  interrupt() {
    this.nextAt = 0;
  }

  async send() {
    while (this.waiting.length) {
      const [second] = this.waiting;
      try {
        await sendSamples(`${this.url}&at=${second.at}`, second.samples);
      } catch (error) {
        if (STOP.includes(error.status)) {
          this.waiting = [];
          return this.onRefusal(error);
        }
        if (!error.status) {
          await pause(1);
          continue;
        }
      }
      this.waiting = this.waiting.filter((other) => other !== second);
    }
  }
}

// Runs in the audio thread: turns the microphone's sound into seconds of 16-bit samples at 16 kHz.
//
// Firefox and older Safari capture only at the device's own rate, so the rate is changed here, by linear
// interpolation. `capture.js` has already filtered out the frequencies that 16 kHz cannot hold.

const RATE = 16000;

class Capture extends AudioWorkletProcessor {
  constructor() {
    super();
    this.second = new Int16Array(RATE);
    this.filled = 0;
    this.previous = 0;
    // Where the next sample falls, in input samples after `previous`.
    this.position = 0;
  }

  process([[input]]) {
    for (const sample of input ?? []) {
      for (; this.position < 1; this.position += sampleRate / RATE) {
        this.add(this.previous + (sample - this.previous) * this.position);
      }
      this.position -= 1;
      this.previous = sample;
    }
    return true;
  }

  add(sample) {
    this.second[this.filled++] = Math.round(32767 * Math.max(-1, Math.min(1, sample)));
    if (this.filled < RATE) return;
    this.port.postMessage(this.second);
    this.filled = 0;
  }
}

registerProcessor("capture", Capture);

// The device's microphone, as a second of samples at a time. Nothing is stored on the device.

// The browser's own processing would even out near and far voices, which is how other tables are told apart.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const HIGHEST_HZ = 7200;
// The resonances, in dB, of the two halves of a fourth-order Butterworth filter.
const BUTTERWORTH_DB = [-5.33, 2.32];
const REFUSALS = {
  NotAllowedError: "The browser may not use the microphone. Allow it in this site's settings, and try again.",
  NotFoundError: "This device has no microphone.",
  NotReadableError: "Another app is using the microphone. Close it, and try again.",
};

export class Capture {
  /** Call it from a tap, without which Safari starts no sound. Throws an Error with a message for people. */
  static async open(root, onSecond) {
    if (!navigator.mediaDevices?.getUserMedia || !window.AudioWorkletNode) {
      throw new Error("This browser cannot listen. Use a newer one, with the address from the code.");
    }
    const capture = new Capture();
    try {
      await capture.connect(root, onSecond);
    } catch (error) {
      capture.close();
      throw new Error(REFUSALS[error.name] ?? "The microphone could not be started. Try again.");
    }
    return capture;
  }

  async connect(root, onSecond) {
    const context = new AudioContext();
    this.context = context;
    this.stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
    await context.audioWorklet.addModule(`${root}static/capture_worklet.js`);
    this.worklet = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
    });
    this.worklet.port.onmessage = ({ data }) => this.running && onSecond(data);
    // Firefox stops a source that nothing refers to.
    this.source = context.createMediaStreamSource(this.stream);
    const filters = BUTTERWORTH_DB.map((Q) => new BiquadFilterNode(context, { frequency: HIGHEST_HZ, Q }));
    // Safari runs only the nodes that lead to the speakers. The worklet's output is silence.
    [this.source, ...filters, this.worklet, context.destination].reduce((from, to) => from.connect(to));
    context.resume();
  }

  /** False while a locked screen, a call or another app has the microphone. */
  get running() {
    const track = this.stream?.getAudioTracks()[0];
    return this.context.state === "running" && track?.readyState === "live" && !track.muted;
  }

  /** Lets go of the microphone, so that the device's own light goes out. */
  close() {
    for (const track of this.stream?.getTracks() ?? []) track.stop();
    this.context?.close();
  }
}

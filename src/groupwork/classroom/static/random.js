/** 32 random hexadecimal digits. Safari has crypto.randomUUID only from 15.4. */
export function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

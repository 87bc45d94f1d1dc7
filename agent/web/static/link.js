// Talking to the server. Every address is relative, and so carries the token.

const SILENCE_MS = 12000; // the server speaks every 5 s; a dead Wi-Fi link gives no error of its own
const RETRY_MS = 1500;
const ANSWER_WAIT_MS = 30000;

export async function call(method, path, body) {
  const isFile = body instanceof Blob;
  let response;
  try {
    response = await fetch(path, {
      method,
      body: isFile ? body : JSON.stringify(body),
      referrerPolicy: "same-origin", // with no referrer at all, some browsers also hide the Origin
      signal: isFile ? null : AbortSignal.timeout(ANSWER_WAIT_MS),
    });
  } catch {
    throw new Error("No answer from wifiloc. Try again when the link is back.");
  }
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

// Gives `onLive` the server's whole live state at each change, and `onLost` the reason when the link is down.
export function follow(onLive, onLost) {
  let stream, timer;

  function open() {
    stream?.close();
    stream = new EventSource("live");
    stream.onmessage = (event) => {
      after(SILENCE_MS, lost);
      onLive(JSON.parse(event.data));
    };
    stream.onerror = lost;
    after(SILENCE_MS, lost);
  }

  function lost() {
    const refused = stream.readyState === EventSource.CLOSED;
    stream.close();
    onLost(
      refused
        ? "wifiloc refused this page. If it was restarted, open the new address that it printed."
        : "wifiloc does not answer: either the link is down, or it has stopped. Reconnecting…",
    );
    after(RETRY_MS, open);
  }

  function after(milliseconds, action) {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  }

  // A phone stops timers while its screen is off, so what the page shows on waking is old.
  document.addEventListener("visibilitychange", () => document.hidden || open());
  open();
}

setInterval(async () => {
  const status = document.getElementById("polling");
  try {
    const page = new DOMParser().parseFromString(await (await fetch("/health")).text(), "text/html");
    const [shown, fresh] = [document, page].map((root) => root.getElementById("health"));
    // An unchanged panel is left alone, so that it keeps the keyboard's focus.
    if (fresh.innerHTML !== shown.innerHTML) shown.replaceChildren(...fresh.childNodes);
    status.textContent = `Checked at ${new Date().toLocaleTimeString()}, and every 30 seconds.`;
  } catch {
    status.textContent = "The server does not answer, so this may be out of date.";
  }
}, 30_000);

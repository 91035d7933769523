// Gives each block of code a button that copies it.
"use strict";
for (const block of document.querySelectorAll("pre")) {
  const SHOWN = 2000; // milliseconds for which the button tells what happened
  const frame = Object.assign(document.createElement("div"), { className: "copyable" });
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy", ariaLive: "polite" });
  block.replaceWith(frame);
  frame.append(button, block);
  button.onclick = async () => {
    let copied = true;
    try {
      await navigator.clipboard.writeText(block.textContent);
    } catch {
      // A notebook's frame and a page served without TLS have no such clipboard.
      getSelection().selectAllChildren(block);
      copied = document.execCommand("copy");
    }
    button.textContent = copied ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), SHOWN);
  };
}

// Shows the screen that `send` returns, and sends back the answer. All logic is on the server.

// Controls start disabled for this many milliseconds, so a double click cannot answer two screens.
const INPUT_DELAY = 300;
const SLOW = 1000;
const [title, content, form, problem, progress, leave, confirmation] = [
  "title", "content", "form", "problem", "progress", "leave", "confirm",
].map((id) => document.getElementById(id));
let words = {};
let shownAt = 0;
let wasHidden = false;
let isSending = false;

function setWording(wording) {
  words = wording.words;
  Object.assign(document.documentElement, { lang: wording.language, dir: wording.direction });
  for (const node of document.querySelectorAll("[data-word]")) node.textContent = words[node.dataset.word];
  progress.ariaLabel = words.progress;
}

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function button(label, className, act) {
  const onclick = (event) => event.detail < 2 && act(event);
  return element("button", { type: "button", className, onclick }, label);
}

function actions(...buttons) {
  return element("div", { className: "actions" }, ...buttons);
}

async function call(request) {
  if (isSending) return;
  isSending = true;
  const waiting = setTimeout(() => tell("waiting", words.waiting), SLOW);
  let reply = null;
  try {
    reply = await send(request);
  } catch {
    offerRetry(request);
  }
  clearTimeout(waiting);
  isSending = false;
  if (reply?.problem) tell("failed", reply.problem);
  else if (reply) show(reply);
}

function tell(className, message, ...more) {
  problem.replaceChildren(element("div", { className }, element("p", {}, message), ...more));
  problem.scrollIntoView({ block: "nearest" });
}

function offerRetry(request) {
  const messages = { answer: words.answer_not_saved, withdraw: words.answers_not_deleted };
  const message = messages[request.action] ?? words.not_reached;
  const again = button(words.try_again, "primary", () => call(request));
  tell("failed", `${message} ${words.check_connection}`, again);
  again.focus();
  // A second choice would have the wrong response time, so only the first can be resent.
  if (request.action === "answer") Object.assign(form.firstChild, { disabled: true, className: "unsent" });
}

function show(screen) {
  const isFirst = !title.textContent;
  if (screen.wording) setWording(screen.wording);
  title.textContent = screen.title;
  content.innerHTML = screen.html; // The server has escaped every text in it.
  problem.replaceChildren();
  progress.hidden = screen.stage !== "step";
  progress.value = screen.progress ?? 0;
  leave.hidden = !["step", "completed", "screened_out"].includes(screen.stage);
  const draw = { consent: consenting, step: asking }[screen.stage] ?? ending;
  const controls = element("fieldset", { disabled: true }, ...draw(screen));
  form.replaceChildren(controls);
  document.body.dataset.screen = screen.step ?? screen.stage;
  if (!isFirst) title.focus({ preventScroll: true });
  scrollTo(0, 0);
  wasHidden = document.hidden;
  requestAnimationFrame(() => {
    shownAt = performance.now();
    setTimeout(() => (controls.disabled = false), INPUT_DELAY);
  });
}

function consenting({ version }) {
  document.title = title.textContent;
  const agree = button(words.agree, "primary", () => call({ action: "consent", version }));
  return [actions(agree, button(words.disagree, "", () => call({ action: "decline" })))];
}

function asking({ step, fields }) {
  const answer = (event, values) => {
    const milliseconds = Math.max(0, event.timeStamp - shownAt);
    call({ action: "answer", step, values, milliseconds, hidden: wasHidden });
  };
  if (fields[0]?.kind === "buttons") return [oneClick(fields[0], answer)];
  form.onsubmit = (event) => {
    event.preventDefault();
    // The browser's own message for a missing answer would not be in the study's language.
    const missing = form.querySelector(":is(input, textarea):invalid");
    if (missing) {
      const { text } = fields.find(({ name }) => missing.name === `answer-${name}`);
      const wording = missing.validity.badInput ? words.impossible_answer : words.please_answer;
      tell("failed", wording.replace("{question}", () => text));
      return missing.focus();
    }
    const given = new FormData(form);
    const read = ({ name, kind }) => {
      const value = given.get(`answer-${name}`);
      return [name, value ? (kind === "text" ? value : Number(value)) : null];
    };
    answer(event, Object.fromEntries(fields.map(read)));
  };
  const onclick = (event) => event.detail < 2;
  const next = element("button", { className: "primary", id: "next", onclick }, words.continue);
  return [...fields.map(question), actions(next)];
}

function oneClick({ name, text, options }, answer) {
  const choices = options.map((option, at) => {
    const choice = button(element("bdi", {}, option), "choice", (e) => answer(e, { [name]: at }));
    if (at < 9) {
      choice.setAttribute("aria-keyshortcuts", at + 1);
      choice.prepend(element("kbd", { ariaHidden: "true" }, at + 1));
    }
    return choice;
  });
  const legend = element("legend", {}, text);
  return element("fieldset", {}, legend, element("div", { className: "choices" }, ...choices));
}

function question({ name: key, text, kind, options, required, longest }) {
  const name = `answer-${key}`;
  const wording = [text, required ? "" : element("span", { className: "caption" }, ` ${words.optional}`)];
  if (options.length) {
    const radios = options.map((option, value) =>
      element("label", {}, element("input", { type: "radio", name, value, required }), option),
    );
    const legend = element("legend", {}, ...wording);
    const className = kind === "scale" ? "options scale" : "options";
    return element("fieldset", {}, legend, element("div", { className }, ...radios));
  }
  const input =
    kind === "text"
      ? element("textarea", { name, required, rows: 3, maxLength: longest })
      : element("input", { name, required, type: "number", step: "any" });
  return element("label", { className: "written" }, element("span", {}, ...wording), input);
}

function ending({ code, link }) {
  const parts = [];
  if (code) {
    const shown = element("output", { id: "code" }, code);
    const copy = button(words.copy, "", async () => {
      getSelection().selectAllChildren(shown);
      // The clipboard needs HTTPS. Without it the code is left selected.
      await navigator.clipboard?.writeText(code).then(() => (copy.textContent = words.copied), () => {});
    });
    const label = element("p", { className: "caption" }, words.your_code);
    parts.push(element("section", { className: "panel code" }, label, shown, copy));
  }
  if (link) parts.push(actions(element("a", { className: "primary", href: link }, words.finish)));
  return parts;
}

document.addEventListener("visibilitychange", () => (wasHidden ||= document.hidden));
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (event.repeat && event.key === "Enter" && !isTyping) event.preventDefault();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isTyping || confirmation.open) return;
  if (/^[1-9]$/.test(event.key)) form.querySelector(`[aria-keyshortcuts="${event.key}"]`)?.click();
  if (event.key === "Enter" && !event.target.matches("button, a")) form.querySelector("#next")?.click();
});
leave.onclick = () => confirmation.showModal();
document.getElementById("withdraw").onclick = async () => {
  while (isSending) await new Promise((resume) => setTimeout(resume, 50));
  call({ action: "withdraw" });
};
setWording(study.wording);
call({ action: "open" });

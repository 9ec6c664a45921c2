"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { turns, totals, texts } = data;
const figure = (n) => n.toLocaleString("en");
const some = (n, noun) => `${figure(n)} ${noun}${n === 1 ? "" : "s"}`;
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const when = (turn) => clock.format((turn.time ?? 0) * 1000);

// Strings are appended as text, so nothing that a session holds can become markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const el = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const span = (kind, ...children) => el("span", { class: kind }, ...children);
const fill = (node, children) => { node.replaceChildren(); filled(node, {}, children); };
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", {}, part) : part));
const breakable = (path) => path.split("/").flatMap((part, at) => (at ? ["/", el("wbr", {}), part] : [part]));
function button(label, onclick) {
  return Object.assign(el("button", {}, label), { onclick });
}

const HELD = ["held", "blocked", "near miss", "vetoed", "empty"];
function quiet(turn) {
  if (data.filtered) return [];
  return [{ verb: turn.label === "unanswered" ? "unanswered" : "silent", why: turn.silence }];
}
const rows = turns
  .flatMap((turn, at) => (turn.rows ?? quiet(turn)).map((row) => ({ ...row, turn, at })))
  .map((row, id) => ({ ...row, id, kind: row.sent ? "sent" : HELD.includes(row.verb) ? "held" : "other" }));
const VIEWS = {
  ...(data.compared && { changes: ["Changes", (row) => row.change] }),
  sent: [data.simulated ? "Would be sent" : "Sent", (row) => row.sent],
  held: ["Held back", (row) => row.kind === "held"],
  all: ["Everything", () => true],
};

// The address holds all that is chosen, so a reload keeps it.
const WHOLE = { filter: "", way: "", from: 0, to: Math.max(turns.length - 1, 0) };
const FIRST = { ...WHOLE, view: Object.keys(VIEWS)[0], row: -1 };
const state = { ...FIRST };
for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
  if (typeof FIRST[name] === "string") state[name] = value;
  else if (name in FIRST && /^\d+$/.test(value)) state[name] = Number(value);
}
if (!Object.hasOwn(VIEWS, state.view)) state.view = FIRST.view;
if (state.to > WHOLE.to || state.from > state.to) Object.assign(state, { from: 0, to: WHOLE.to });
let listed = [];

function remember() {
  const chosen = Object.entries(state).filter(([name, value]) => value !== FIRST[name]);
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
}

function drawHeader() {
  const about = [data.project, data.host, turns.length && when(turns[0]), some(turns.length, "turn")];
  $("summary").textContent = about.filter(Boolean).join(" · ");
  const tile = (n, noun, rest = "") =>
    el("li", {}, el("b", {}, figure(n)), ` ${noun}${n === 1 ? "" : "s"}${rest}`);
  fill($("totals"), [
    tile(totals.fires, "fire", totals.in_subagents ? `, ${figure(totals.in_subagents)} for subagents` : ""),
    tile(totals.ways, "way"),
    totals.checks && tile(totals.checks, "check"),
    (totals.tokens || !totals.fires) && tile(totals.tokens, "token", ", estimated"),
  ]);
  fill($("remarks"), data.remarks.map((remark) => el("p", {}, prose(remark))));
  fill($("views"), Object.keys(VIEWS).map((view) => filled(button("", () => change({ view })), { name: view }, [])));

  const costs = new Map();
  for (const { way, tokens = 0 } of rows.filter((row) => row.sent)) costs.set(way, (costs.get(way) ?? 0) + tokens);
  const dearest = [...costs].sort((a, b) => b[1] - a[1]);
  fill($("ways"), dearest.map(([way, tokens]) => {
    const choice = button([span("", breakable(way)), span("cost", tokens ? figure(tokens) : "unknown")], () => {
      change({ way: state.way === way ? "" : way });
      $("controls").scrollIntoView({ block: "nearest" });
    });
    choice.style.setProperty("--share", `${(100 * tokens) / (dearest[0][1] || 1)}%`);
    return Object.assign(choice, { name: way });
  }));
}

function summary(row) {
  const { turn } = row;
  return el("summary", {},
    span("number", turn.number && `${turn.number}`),
    span("",
      row.change && span(`tag ${row.change}`, row.change),
      span(`tag ${row.kind} ${row.verb}`, row.verb),
      turn.subagent && span("tag subagent", turn.subagent),
      row.way ? el("b", {}, breakable(row.way)) : span("dim", row.why)),
    span("cost", row.tokens && `${figure(row.tokens)} tokens`),
    span("moment", span("dim", `${turn.label} `), turn.excerpt));
}

function command([effect, line]) {
  const code = el("code", {}, line);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    copy.textContent = await navigator.clipboard?.writeText(line).then(() => "Copied", () => "") || "Selected";
  });
  return el("div", { class: "command" }, span("", effect), code, copy);
}

function marked(text, matched) {
  const pattern = matched?.replace(/…$/, "").replace(/[^\w ]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
  const found = pattern && new RegExp(pattern.replaceAll(" ", "\\s+"), "iu").exec(text);
  if (!found) return text;
  return [text.slice(0, found.index), el("mark", {}, found[0]), text.slice(found.index + found[0].length)];
}

function body(row) {
  const { turn } = row;
  const part = (title, ...children) => el("section", {}, el("h3", {}, title), ...children);
  const box = (kind, text) => el("pre", { class: kind, tabindex: 0 }, text);
  const scores = turn.top?.map(([way, score]) => `${way} ${score.toFixed(2)}`).join(", ");
  const facts = [
    when(turn) + (turn.position === null ? "" : `, with ${some(turn.position, "token")} in the context`),
    turn.fit && `Decided with what was learnt: fit ${turn.fit}`,
    turn.muted && `Muted, and so not tried: ${turn.muted.join(", ")}`,
    scores && `Best scores: ${scores}`,
  ];
  return el("div", { class: "body" },
    row.how && part("As it was, and as it would be", el("p", {}, row.how)),
    row.why && part("Why", el("p", { class: "why" }, prose(row.why))),
    row.sent && part(data.simulated ? "What would be sent" : "What was sent",
      row.unkept ? el("p", { class: "unkept" }, prose(row.unkept)) : box("told", texts[row.text]),
      row.file && el("p", { class: "dim file" }, "From ", el("code", {}, breakable(row.file)))),
    row.commands && part(row.sent ? "To stop it" : "To correct it", row.commands.map(command)),
    turn.text && turn.text !== turn.excerpt &&
      part(`The whole ${turn.label === "bash" ? "command" : "text"}`, box("asked", marked(turn.text, row.matched))),
    el("section", { class: "dim" }, facts.map((fact) => fact && el("p", {}, fact))));
}

function nodeOf(row) {
  if (row.node) return row.node;
  row.node = el("details", {}, summary(row));
  row.node.firstChild.onclick = (event) => {
    event.preventDefault();
    expand(state.row === row.id ? undefined : row, "nearest");
  };
  return row.node;
}

function expand(row, block = "start") {
  if (rows[state.row]?.node) rows[state.row].node.open = false;
  state.row = row?.id ?? -1;
  remember();
  drawCursor();
  if (!row) return;
  const node = nodeOf(row);
  if (node.children.length === 1) node.append(body(row));
  node.open = true;
  const mark = node.querySelector("mark");
  if (mark) mark.parentNode.scrollTop = mark.offsetTop - 30;
  node.firstChild.focus({ preventScroll: true });
  const { top, bottom } = node.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) node.scrollIntoView({ block });
}

const across = (at) => (100 * (at - state.from + 0.5)) / (state.to - state.from + 1);
const LANES = { sent: 72, held: 87, other: 102 };

function drawChart() {
  const own = turns
    .map((turn, at) => [at, turn.subagent ? null : turn.position])
    .filter(([at, position]) => position !== null && at >= state.from && at <= state.to);
  const most = own.reduce((high, [, position]) => Math.max(high, position), 0);
  const curve = own.map(([at, position]) => `L${across(at)} ${100 - (100 * position) / (most || 1)}`);
  const marks = listed.map((row) => {
    const box = { x: `${across(row.at)}%`, y: LANES[row.kind], width: 4, height: 12 };
    const hint = `Turn ${row.turn.number ?? ""}: ${row.verb} ${row.way ?? ""}\n${row.turn.excerpt ?? ""}`;
    const kind = `mark ${row.kind} ${row.change ?? ""}`;
    return shape("rect", { ...box, class: kind, "data-row": row.id }, shape("title", {}, hint));
  });
  const edge = (at, x, anchor) =>
    turns[at]?.number && shape("text", { x, y: 128, "text-anchor": anchor }, `turn ${turns[at].number}`);
  fill($("chart"), [
    own.length && shape("svg", { y: 14, height: 54, viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      shape("path", { class: "context", d: `M${across(own[0][0])} 100${curve.join("")}V100Z` })),
    shape("text", { y: 10 }, most ? `up to ${figure(most)}` : "not known"),
    edge(state.from, 0, "start"), edge(state.to, "100%", "end"),
    ...marks,
    shape("rect", { id: "cursor", y: 14, height: 102 }), shape("rect", { id: "brush", y: 14, height: 102 }),
  ]);
  drawCursor();
}

function drawCursor() {
  const row = rows[state.row];
  filled($("cursor"), { x: `${row ? across(row.at) : 0}%`, width: row ? 1 : 0 }, []);
}

function change(chosen) {
  Object.assign(state, chosen);
  const words = state.filter.toLowerCase().split(/\s+/).filter(Boolean);
  const has = (row, word) => {
    const { turn } = row;
    const said = [row.verb, row.change, row.way, row.why, turn.subagent, turn.label, turn.text, texts[row.text]];
    return (row.said ??= said.join(" ").toLowerCase()).includes(word);
  };
  const found = rows.filter((row) => row.at >= state.from && row.at <= state.to &&
    (!state.way || row.way === state.way) && words.every((word) => has(row, word)));
  listed = found.filter(VIEWS[state.view][1]);
  for (const choice of $("views").children) {
    const [label, test] = VIEWS[choice.name];
    choice.textContent = `${label} ${figure(found.filter(test).length)}`;
    choice.setAttribute("aria-pressed", choice.name === state.view);
  }
  for (const choice of $("ways").children) choice.setAttribute("aria-pressed", choice.name === state.way);
  const isZoomed = state.from > 0 || state.to < WHOLE.to;
  const tokens = listed.reduce((sum, row) => sum + (row.tokens ?? 0), 0);
  const key = listed.some((row) => row.sent) ? "n for the next fire" : "→ for the next";
  $("count").textContent = [
    listed.length ? some(listed.length, "row") : "No rows",
    state.way && `only ${state.way}`,
    isZoomed && `only ${some(state.to - state.from + 1, "turn")} of ${figure(turns.length)}`,
    tokens && `about ${some(tokens, "token")}`,
  ].filter(Boolean).join(", ") + (listed.length ? `. Open one, or press ${key}.` : ".");
  $("clear").hidden = !(words.length || state.way || isZoomed);
  if ($("filter").value !== state.filter) $("filter").value = state.filter;
  const hadFocus = $("list").contains(document.activeElement);
  fill($("list"), listed.map(nodeOf));
  drawChart();
  if (!listed.includes(rows[state.row])) expand(undefined);
  else if (hadFocus) expand(rows[state.row]);
  remember();
}

function step(by, test = () => true) {
  const ahead = (by > 0 ? listed : [...listed].reverse()).filter(test);
  const next = ahead.find((row) => state.row < 0 || (row.id - state.row) * by > 0);
  if (next) expand(next);
}

function zoom(factor, about = rows[state.row]?.at ?? (state.from + state.to) / 2) {
  const from = Math.max(Math.floor(about - (about - state.from + 0.5) * factor + 0.5), 0);
  const to = Math.min(Math.ceil(about + (state.to - about + 0.5) * factor - 0.5), WHOLE.to);
  change({ from, to });
}

function turnAt(event) {
  const { left, width } = $("chart").getBoundingClientRect();
  const at = state.from + Math.floor(((event.clientX - left) / width) * (state.to - state.from + 1));
  return Math.min(Math.max(at, state.from), state.to);
}

$("chart").onpointerdown = (down) => {
  const { left } = $("chart").getBoundingClientRect();
  const brush = (x, width) => filled($("brush"), { x: x - left, width }, []);
  onpointermove = (now) => brush(Math.min(now.clientX, down.clientX), Math.abs(now.clientX - down.clientX));
  onpointerup = onpointercancel = (up) => {
    onpointermove = onpointerup = onpointercancel = null;
    brush(left, 0);
    if (up.type === "pointercancel") return;
    const [from, to] = [turnAt(down), turnAt(up)].sort((a, b) => a - b);
    if (Math.abs(up.clientX - down.clientX) > 5) change({ from, to });
    else if (down.target.dataset.row) expand(rows[down.target.dataset.row]);
  };
};
$("chart").onwheel = (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, turnAt(event));
};
$("zoom-in").onclick = () => zoom(0.5);
$("zoom-out").onclick = () => zoom(2);
$("filter").oninput = () => change({ filter: $("filter").value });
$("clear").onclick = () => { change(WHOLE); $("filter").focus(); };

const KEYS = {
  n: () => step(1, (row) => row.sent),
  p: () => step(-1, (row) => row.sent),
  ArrowRight: () => step(1),
  ArrowLeft: () => step(-1),
  "/": () => $("filter").focus(),
  "+": () => zoom(0.5),
  "-": () => zoom(2),
  Escape: () => change(WHOLE),
};
const WHILE_TYPING = { Enter: () => listed.length && expand(listed[0]), Escape: KEYS.Escape };
addEventListener("keydown", (event) => {
  const action = (event.target === $("filter") ? WHILE_TYPING : KEYS)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});

drawHeader();
change({});
expand(rows[state.row]);

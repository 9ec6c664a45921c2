"use strict";
// The user's text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const turns = data.turns;
const byId = (id) => document.getElementById(id);
const ROW = 18, FIGURES = 96, OVERVIEW = 30, CONTEXT = 104, AXIS = 20;

// Later kinds are drawn over earlier ones.
const KINDS = {
  gained: { name: "gained", shape: "m-7,-7h14v14h-14z", isChange: true },
  lost: { name: "lost", shape: "m-7,-7h14v14h-14zm0,14l14,-14", isChange: true },
  changed: { name: "changed", shape: "m-7,-7h14v14h-14z", isChange: true },
  held: { name: "held back", shape: "m0,-3v6" },
  miss: { name: "near miss or vetoed", shape: "m0,-3.5l3.5,6.5h-7z" },
  blocked: { name: "blocked by the judge", shape: "m-3,-3l6,6m0,-6l-6,6" },
  check: { name: "check", shape: "m-2.5,-2.5h5v5h-5z" },
  refreshed: { name: "refreshed", shape: "m0,-5l5,5l-5,5l-5,-5z" },
  fired: { name: "fired", shape: "m-4,0a4,4 0 1,0 8,0a4,4 0 1,0 -8,0" },
  stopped: { name: "stopped a call or continued the turn", shape: "m-2,-5h4l3,3v4l-3,3h-4l-3,-3v-4z" },
};
const VERBS = { "near miss": "miss", vetoed: "miss", continued: "stopped" };
const kindOf = (verb) => VERBS[verb] || (Object.hasOwn(KINDS, verb) ? verb : null);
const isShowing = (kind) => ["fired", "refreshed", "stopped"].includes(kind);

function element(parent, tag, attributes = {}, text = "") {
  const isSvg = tag === "svg" || parent instanceof SVGElement;
  const made = isSvg ? document.createElementNS(byId("ways").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return parent.appendChild(made);
}
const some = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const short = (n) => (n >= 1e6 ? `${+(n / 1e6).toFixed(1)}M` : n >= 1e3 ? `${+(n / 1e3).toFixed(n < 1e4 ? 1 : 0)}k` : `${Math.round(n)}`);
const clock = (turn, options) => new Date((turn.time || 0) * 1000).toLocaleString([], { hourCycle: "h23", ...options });

// x is tokens of context, with one context laid after another. Every turn gets a little room.
function layOut() {
  let held = 0;
  for (const turn of turns) {
    const before = turn.own && turn.compaction ? 0 : held;
    held = turn.own && turn.position !== undefined ? turn.position : before;
    Object.assign(turn, { held, grew: Math.max(held - before, 0) });
  }
  const least = Math.max(turns.reduce((sum, turn) => sum + turn.grew, 0) / turns.length / 8, 1);
  let x = 0;
  for (const turn of turns) turn.x = x += Math.max(turn.grew, least);
  return x + least || 1;
}

function collectWays() {
  const found = new Map();
  let cooling = [];
  for (const turn of turns) {
    cooling = cooling.filter((bar) => {
      bar.to = turn.x - (turn.compaction ? 0 : Math.min(Math.max(turn.held - bar.until, 0), turn.grew));
      return !(turn.own && turn.compaction) && turn.held <= bar.until;
    });
    for (const line of turn.lines || []) {
      const kind = kindOf(line.verb);
      if (!kind || !line.way) continue;
      if (!found.has(line.way)) found.set(line.way, { id: line.way, marks: [], bars: [], fires: 0, tokens: 0, first: Infinity });
      const way = found.get(line.way);
      way.marks.push({ kind, turn });
      way.tokens += line.tokens || 0;
      if (!isShowing(kind)) continue;
      way.fires += 1;
      way.first = Math.min(way.first, turn.x);
      if (turn.own && line.cooldown) {
        way.bars.push({ from: turn.x, to: turn.x, until: turn.held + line.cooldown });
        cooling.push(way.bars.at(-1));
      }
    }
  }
  return [...found.values()];
}

const length = layOut();
const ways = collectWays();
const peak = turns.reduce((most, turn) => Math.max(most, turn.held), 1000);
const compactions = turns.filter((turn) => turn.own && turn.compaction);
const ORDERS = {
  first: (a, b) => a.first - b.first || ORDERS.name(a, b),
  name: (a, b) => a.id.localeCompare(b.id),
  tokens: (a, b) => b.tokens - a.tokens || b.fires - a.fires || ORDERS.name(a, b),
};
let view = [0, length], selected = null, rows = [], left = 0, right = 0;
const toPixel = (x, [from, to] = view) => left + ((x - from) / (to - from)) * (right - left);
const toX = (pixel, [from, to] = view) => from + ((pixel - left) / (right - left)) * (to - from);
const inView = (turn) => turn.x >= view[0] && turn.x <= view[1];

function canvas(id, height) {
  const svg = byId(id);
  svg.replaceChildren();
  svg.setAttribute("width", byId("chart").clientWidth);
  svg.setAttribute("height", height);
  return svg;
}

function drawCurve(svg, range, top, bottom) {
  const points = [];
  let last = "";
  for (const turn of turns.filter((each) => each.x >= range[0] && each.x <= range[1])) {
    const point = `${Math.round(toPixel(turn.x, range))},${Math.round(bottom - (turn.held / peak) * (bottom - top))}`;
    if (point !== last) points.push((last = point));
  }
  if (!points.length) return;
  const [start, end] = [points[0], last].map((point) => parseInt(point));
  element(svg, "path", { class: "area", d: `M${start},${bottom}L${points.join("L")}L${end},${bottom}z` });
  element(svg, "path", { class: "curve", d: `M${points.join("L")}` });
}

function drawRules(svg, top, bottom) {
  const rule = (turn) => `M${Math.round(toPixel(turn.x)) + 0.5},${top}V${bottom}`;
  element(svg, "path", { class: "compaction", d: compactions.filter(inView).map(rule).join("") });
  if (selected && inView(selected)) element(svg, "path", { class: "cursor", d: rule(selected) });
}

function drawHead() {
  const overview = canvas("overview", OVERVIEW);
  element(overview, "text", { x: 16, y: 20 }, data.filtered ? "Filtered turns" : "Whole session");
  drawCurve(overview, [0, length], 7, OVERVIEW - 2);
  const [from, to] = view.map((x) => toPixel(x, [0, length]));
  element(overview, "rect", { class: "view", x: from, y: 5, width: Math.max(to - from, 2), height: OVERVIEW - 7, rx: 2 });

  const svg = canvas("context", CONTEXT), bottom = CONTEXT - AXIS;
  element(svg, "text", { x: 16, y: 26 }, "Tokens of context");
  for (const share of [0, 0.5, 1]) {
    const y = Math.round(bottom - share * (bottom - 12)) + 0.5;
    element(svg, "path", { class: "grid", d: `M${left},${y}H${right}` });
    element(svg, "text", { class: "end", x: left - 8, y: y + 3 }, short(share * peak));
  }
  drawCurve(svg, view, 12, bottom);
  drawRules(svg, 8, bottom);
  const visible = turns.filter(inView), seconds = visible.length ? visible.at(-1).time - visible[0].time : 0;
  const format = { weekday: seconds > 43200 ? "short" : undefined, hour: "2-digit", minute: "2-digit", second: seconds < 600 ? "2-digit" : undefined };
  let free = 0;
  for (const turn of visible) {
    const x = Math.round(toPixel(turn.x)) + 0.5;
    if (x < free || x > right - 60) continue;
    element(svg, "path", { class: "held", d: `M${x},${bottom}v5` });
    element(svg, "text", { x: x + 3, y: CONTEXT - 5 }, clock(turn, format));
    free = x + 110;
  }
  element(svg, "text", { class: "end", x: right + 44, y: CONTEXT - 5 }, "fires");
  element(svg, "text", { class: "end", x: right + FIGURES - 8, y: CONTEXT - 5 }, "tokens");
}

function drawWay(svg, way, y, isCrowded) {
  const label = element(svg, "text", { class: "way end", x: left - 8, y: y + 4 });
  const room = Math.floor((left - 16) / 6.6), shown = way.id.length > room ? `…${way.id.slice(1 - room)}` : way.id;
  const split = shown.lastIndexOf("/") + 1;
  element(label, "tspan", {}, shown.slice(0, split));
  element(label, "tspan", { class: "leaf" }, shown.slice(split));
  element(label, "title", {}, way.id);
  element(svg, "text", { class: "end", x: right + 44, y: y + 4 }, way.fires || "");
  element(svg, "text", { class: "end", x: right + FIGURES - 8, y: y + 4 }, way.tokens ? short(way.tokens) : "");
  const bars = way.bars.filter((bar) => bar.to > view[0] && bar.from < view[1]).map((bar) => {
    const [from, to] = [Math.max(bar.from, view[0]), Math.min(bar.to, view[1])].map((x) => toPixel(x));
    return `M${from},${y - 3}H${to}v6H${from}z`;
  });
  element(svg, "path", { class: "cooldown", d: bars.join("") });
  const visible = way.marks.filter((mark) => inView(mark.turn));
  for (const [kind, { shape }] of Object.entries(KINDS)) {
    const pixels = new Set(visible.filter((mark) => mark.kind === kind).map((mark) => Math.round(toPixel(mark.turn.x))));
    if (!pixels.size || (isCrowded && kind === "held" && way.fires)) continue;
    element(svg, "path", { class: kind, d: [...pixels].map((x) => `M${x},${y}${shape}`).join("") });
  }
}

function draw() {
  const width = byId("chart").clientWidth, wanted = byId("filter").value.trim().toLowerCase();
  const longest = ways.reduce((most, way) => Math.max(most, way.id.length), 22);
  left = Math.min(longest * 6.6 + 24, width * 0.3);
  right = width - FIGURES;
  rows = ways.filter((way) => way.id.toLowerCase().includes(wanted)).sort(ORDERS[byId("order").value]);
  drawHead();
  const height = Math.max(rows.length, 2) * ROW + 4, svg = canvas("ways", height);
  rows.forEach((_, at) => at % 2 || element(svg, "rect", { class: "stripe", x: 0, y: at * ROW + 2, width, height: ROW }));
  drawRules(svg, 0, height);
  // In a crowded view, what a cooldown held would hide everything else.
  const isCrowded = turns.filter(inView).length > right - left;
  rows.forEach((way, at) => drawWay(svg, way, at * ROW + ROW / 2 + 2, isCrowded));
  if (!rows.length) element(svg, "text", { x: left, y: 24 }, ways.length ? "No way has that in its id." : "No way fired or came close.");
}

function showDetail(turn) {
  const panel = byId("detail"), at = turns.indexOf(turn);
  panel.replaceChildren();
  const nav = element(panel, "nav");
  element(nav, "h2", {}, `Turn ${turn.number || ""} · ${turn.label}`);
  element(nav, "button", { "aria-label": "Previous turn" }, "←").onclick = () => select(turns[at - 1]);
  element(nav, "button", { "aria-label": "Next turn" }, "→").onclick = () => select(turns[at + 1]);
  const about = [
    clock(turn, { dateStyle: "medium", timeStyle: "medium" }),
    turn.position !== undefined && `${short(turn.position)} of context`,
    turn.subagent && `subagent ${turn.subagent.slice(0, 8)}`,
    turn.fit && `fit ${turn.fit}`,
  ];
  element(panel, "p", {}, about.filter(Boolean).join(" · "));
  element(panel, "pre", {}, turn.text || `(${turn.note || "no text"})`);
  for (const line of turn.lines || [{ verb: "silent", why: turn.silence }]) {
    const row = element(panel, "div", { class: "line" });
    element(row, "b", { class: kindOf(line.verb) || "held" }, line.verb);
    element(row, "span", {}, line.way || "");
    element(row, "p", {}, line.why || "");
  }
  if (turn.top) element(panel, "h3", {}, "Best scores");
  for (const [way, probability] of turn.top || []) {
    const row = element(panel, "div", { class: "score" });
    element(row, "span", {}, way);
    element(row, "progress", { value: probability });
    element(row, "span", {}, probability.toFixed(2));
  }
}

function show(from, span) {
  span = Math.min(Math.max(span, (4 * length) / (turns.length + 4)), length);
  from = Math.min(Math.max(from, 0), length - span);
  view = [from, from + span];
  draw();
}

function zoom(factor, around = selected && inView(selected) ? selected.x : (view[0] + view[1]) / 2) {
  show(around - (around - view[0]) * factor, (view[1] - view[0]) * factor);
}

function select(turn) {
  if (!turn) return;
  selected = turn;
  showDetail(turn);
  const span = view[1] - view[0];
  show(inView(turn) ? view[0] : turn.x - span / 2, span);
}

const pointer = (event, svg) => {
  const box = svg.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
};

// A click picks the nearest mark of its row, a fire before a lesser one, or else the nearest turn.
function pick(pixel, way) {
  const gap = (turn) => Math.abs(toPixel(turn.x) - pixel);
  const nearest = (among) => among.reduce((best, turn) => (!best || gap(turn) < gap(best) ? turn : best), null);
  const close = (way ? way.marks : []).filter((mark) => gap(mark.turn) <= 7);
  const choices = [close.filter((mark) => isShowing(mark.kind)), close.filter((mark) => mark.kind !== "held"), close];
  select(nearest(choices.find((marks) => marks.length)?.map((mark) => mark.turn) || turns.filter(inView)));
}

function listen(svg) {
  let start = null;
  svg.onpointerdown = (event) => {
    start = pointer(event, svg);
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    if (!start) return;
    const [x] = pointer(event, svg), box = { x: Math.min(x, start[0]), width: Math.abs(x - start[0]) };
    svg.querySelector(".view")?.remove();
    element(svg, "rect", { class: "view", y: 0, height: "100%", ...box });
  };
  svg.onpointerup = (event) => {
    if (!start) return;
    const [x, y] = pointer(event, svg), [from, to] = [Math.min(x, start[0]), Math.max(x, start[0])];
    start = null;
    if (to - from > 8) show(toX(from), toX(to) - toX(from));
    else pick(x, svg.id === "ways" ? rows[Math.floor((y - 2) / ROW)] : null);
  };
  svg.addEventListener("wheel", (event) => {
    const span = view[1] - view[0];
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(event.deltaY / 300), toX(pointer(event, svg)[0]));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(view[0] + (event.deltaX * span) / (right - left), span);
    else return;
    event.preventDefault();
  }, { passive: false });
}

function describe() {
  const total = (name) => ways.reduce((sum, way) => sum + way[name], 0);
  const minutes = turns.length ? Math.round((turns.at(-1).time - turns[0].time) / 60) || 0 : 0;
  byId("title").textContent = data.title;
  byId("remarks").textContent = data.remarks.join(" ");
  byId("summary").textContent = [
    data.project,
    minutes >= 120 ? some(Math.round(minutes / 60), "hour") : some(minutes, "minute"),
    some(turns.length, "turn"),
    `${some(total("fires"), "fire")} of ${some(ways.filter((way) => way.fires).length, "way")}`,
    total("tokens") && `about ${short(total("tokens"))} tokens of guidance`,
    some(compactions.length, "compaction"),
    ...data.notes,
  ].filter(Boolean).join(" · ");
  const extras = [["cooldown", { name: "cooling down", shape: "m-7,-3h14v6h-14z" }], ["compaction", { name: "compaction", shape: "m0,-7v14" }]];
  for (const [kind, { name, shape, isChange }] of [...Object.entries(KINDS).reverse(), ...extras]) {
    if (isChange && !ways.some((way) => way.marks.some((mark) => mark.kind === kind))) continue;
    const entry = element(byId("legend"), "span");
    element(element(entry, "svg", { width: 14, height: 14 }), "path", { class: kind, d: `M7,7${shape}` });
    entry.append(name);
  }
  element(byId("legend"), "span", {}, "Click a turn; drag to zoom.");
}

describe();
[byId("context"), byId("ways")].forEach(listen);
byId("overview").onpointerdown = byId("overview").onpointermove = (event) => {
  const span = view[1] - view[0];
  if (event.buttons) show(toX(pointer(event, byId("overview"))[0], [0, length]) - span / 2, span);
};
byId("filter").oninput = byId("order").onchange = window.onresize = draw;
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("zoom-all").onclick = () => show(0, length);
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && !event.target.matches("input, select")) select(turns[turns.indexOf(selected) + step]);
};
draw();
select(turns.findLast((turn) => turn.lines?.some((line) => isShowing(kindOf(line.verb)))) || turns.at(-1));

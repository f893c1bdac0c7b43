// The list of ships, the controls and the keys. What is shown is in the address, so Back and a reload keep it.
const PAGE = 48, DEFAULTS = {image: "", sort: "score-", show: "", find: "", ship: ""};
const KEYS = {
  score: ship => ship.score ?? 1,
  size: ship => ship.length_m ?? Math.max(ship.w, ship.h),
  uncertainty: ship => ship.uncertainty ?? 0,
  top: ship => ship.scene.number * 1e6 + ship.y,
  left: ship => ship.scene.number * 1e6 + ship.x,
};
let state = {...DEFAULTS}, listed = [], page = 0;

const plural = (count, noun) => `${count} ${noun}${count == 1 ? "" : "s"}`;
const baseName = scene => scene.source.split("/").filter(Boolean).pop();
const selected = () => ships.find(ship => ship.id == state.ship);
const onMap = () => listed.filter(ship => ship.scene == view.scene);

function go(change, replace = false) {
  const wanted = Object.entries({...state, ...change}).filter(([name, value]) => value != DEFAULTS[name]);
  history[replace ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(wanted)}`);
  show();
}

function show() {
  state = {...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1)))};
  for (const name of ["sort", "show", "find"]) $(`#${name}`).value = state[name];
  $("#images").value = state.image;
  const key = KEYS[state.sort.slice(0, -1)] ?? KEYS.score, sign = state.sort.endsWith("-") ? -1 : 1, text = state.find.trim().toLowerCase();
  listed = ships.filter(ship =>
    (!state.image || ship.scene.number == state.image)
    && (!state.show || [ship.status, ship.review || "unreviewed"].includes(state.show))
    && (!text || [ship.id, ship.mmsi, ship.vessel_name, ship.label, ship.scene.source].some(value => value?.toLowerCase().includes(text)))
  ).sort((a, b) => sign * (key(a) - key(b)));
  const ship = selected(), scene = scenes[state.image];
  if (ship) reveal(ship);
  else if (scene && scene != view.scene) fit(scene);
  page = Math.floor(Math.max(listed.indexOf(ship), 0) / PAGE);
  showPage();
  const counted = ships.filter(ship => ship.status != "undetected" && ship.review != "rejected").length;
  $("h1").textContent = `${plural(counted, "ship")} in ${plural(scenes.length, "image")}`;
  $("#progress").textContent = `${ships.filter(ship => ship.review).length} of ${ships.length} reviewed`;
  $("#undo").disabled = !steps.length;
  $("#accept").disabled = $("#reject").disabled = !ship;
  const {source, width, height, time, masked, notes} = view.scene;
  $("h2").textContent = source;
  const unsearched = masked && `${Math.round(100 * masked)}% is shaded, and was not searched`;
  $("#about").textContent = [`${width} × ${height} px`, time, unsearched, ...notes].filter(Boolean).join(" · ");
  redraw();
}

function showPage() {
  const pages = Math.max(Math.ceil(listed.length / PAGE), 1);
  $("#list").replaceChildren(...listed.slice(page * PAGE, (page + 1) * PAGE).map(card));
  $("#page").textContent = `${plural(listed.length, "ship")}, page ${page + 1} of ${pages}`;
  $("#previous").disabled = page == 0;
  $("#next").disabled = page + 1 >= pages;
  const list = $("#list"), chosen = list.querySelector("[aria-selected=true]");
  const top = chosen ? chosen.offsetTop - list.offsetTop : 0;  // the list scrolls, and never the page
  list.scrollTop = Math.min(Math.max(list.scrollTop, top + (chosen?.offsetHeight ?? 0) + 4 - list.clientHeight), top - 4);
}

function card(ship) {
  const [figure, canvas, caption] = ["figure", "canvas", "figcaption"].map(tag => document.createElement(tag));
  const [x1, y1, x2, y2, address] = ship.chip ?? [0, 0, ship.scene.width, ship.scene.height, ship.scene.overview];
  const side = Math.max(1.6 * ship.w, 1.6 * ship.h, 36), image = picture(address), pen = canvas.getContext("2d");
  canvas.width = canvas.height = 160;
  const [left, top] = middle(ship).map(value => value - side / 2), scale = 160 / side;
  const draw = () => {
    pen.imageSmoothingEnabled = scale < 1.5;
    pen.drawImage(image, (x1 - left) * scale, (y1 - top) * scale, (x2 - x1) * scale, (y2 - y1) * scale);
    pen.strokeStyle = colour(ship);
    pen.strokeRect((ship.x - left) * scale, (ship.y - top) * scale, ship.w * scale, ship.h * scale);
  };
  if (image.complete) draw();
  else image.addEventListener("load", draw);
  const size = ship.length_m ? [ship.length_m, ship.width_m] : [ship.w, ship.h];
  caption.textContent = [
    [ship.id, ship.review],
    [ship.label != "ship" && ship.label, ship.status, ship.score && `score ${ship.score.toFixed(2)}`],
    [`${size.filter(Boolean).map(Math.round).join(" × ")} ${ship.length_m ? "m" : "px"}`, ship.orientation_deg != null && `axis ${Math.round(ship.orientation_deg)}°`],
    [ship.vessel_name, ship.mmsi, ship.vessel_type],
    [ship.lon != null && `${Math.abs(ship.lat).toFixed(4)}°${ship.lat < 0 ? "S" : "N"} ${Math.abs(ship.lon).toFixed(4)}°${ship.lon < 0 ? "W" : "E"}`],
    [scenes.length > 1 && baseName(ship.scene)],
  ].map(parts => parts.filter(Boolean).join(", ")).filter(Boolean).join("\n");
  Object.assign(figure, {id: ship.id, className: ship.review, role: "option", ariaSelected: ship.id == state.ship, onclick: () => go({ship: ship.id})});
  figure.style.setProperty("--colour", colour(ship));
  figure.append(canvas, caption);
  return figure;
}

function move(by) {
  const index = listed.indexOf(selected()), ship = listed[index < 0 ? page * PAGE : index + by];
  if (ship) go({ship: ship.id}, true);
}

function decide(review) {
  const ship = selected();
  if (!ship) return;
  const next = listed[listed.indexOf(ship) + 1] ?? ship;
  steps.push({ids: [ship.id], review});
  save();
  go({ship: next.id}, true);
}

// Two corners, or one point twice.
function addShip(from, to) {
  const {width, height, number} = view.scene, reach = from[0] == to[0] && from[1] == to[1] ? 5 : 0;
  const [[x, right], [y, bottom]] = [width, height].map((limit, axis) =>
    [Math.min(from[axis], to[axis]) - reach, Math.max(from[axis], to[axis]) + reach].map(value => Math.min(Math.max(value, 0), limit)));
  $("#add").ariaPressed = false;
  if (right - x < 1 || bottom - y < 1) return redraw();
  const id = `added-${steps.filter(step => step.box).length + 1}`;
  steps.push({ids: [id], image: number, box: [x, y, right - x, bottom - y].map(value => +value.toFixed(2))});
  save();
  go({ship: id, show: "", find: ""});
}

function undo() {
  const step = steps.pop();
  if (!step) return;
  save();
  go({ship: step.box ? "" : step.ids[0]}, true);
}

const ACTIONS = {
  accept: () => decide("accepted"), reject: () => decide("rejected"), undo,
  add: () => $("#add").ariaPressed = $("#add").ariaPressed != "true",
  in: () => zoomBy(1.6), out: () => zoomBy(1 / 1.6), fit: () => fit(),
  previous: () => { page--; showPage(); }, next: () => { page++; showPage(); },
  rest: () => {
    const ids = listed.filter(ship => !ship.review && !["undetected", "ghost"].includes(ship.status)).map(ship => ship.id);
    if (ids.length) steps.push({ids, review: "accepted"});
    save();
    show();
  },
};
for (const [id, action] of Object.entries(ACTIONS)) $(`#${id}`).onclick = action;
for (const name of ["sort", "show"]) $(`#${name}`).onchange = event => go({[name]: event.target.value, ship: ""});
$("#images").onchange = event => go({image: event.target.value, ship: ""});
$("#find").oninput = event => go({find: event.target.value, ship: ""}, true);

document.onkeydown = event => {
  const key = event.key.toLowerCase(), step = (event.shiftKey ? 4 : 50) / view.zoom;
  const own = event.target.matches("input") || (event.target.matches("select") && key.startsWith("arrow"));
  if (own || event.altKey || ((event.ctrlKey || event.metaKey) && key != "z")) return;
  const action = {
    a: ACTIONS.accept, r: ACTIONS.reject, z: undo, j: () => move(1), k: () => move(-1),
    n: () => addShip([view.x, view.y], [view.x, view.y]), "+": ACTIONS.in, "=": ACTIONS.in, "-": ACTIONS.out, 0: ACTIONS.fit,
    arrowleft: () => pan(-step, 0), arrowright: () => pan(step, 0), arrowup: () => pan(0, -step), arrowdown: () => pan(0, step),
  }[key];
  if (!action) return;
  event.preventDefault();
  action();
};
window.onpopstate = show;
window.onstorage = () => { load(); show(); };  // another tab on this report

$("#images").append(new Option(`All images (${detected.length})`, ""), ...scenes.map(scene =>
  Object.assign(new Option(`${scene.ships.length} · ${baseName(scene)}`, scene.number), {title: scene.source})));
const statuses = Object.keys(COLOURS).filter(status => detected.some(ship => ship.status == status));
$("#show").append(...[...statuses, "unreviewed", "accepted", "rejected", "added"].map(name => new Option(name)));
load();
fit();
show();

// The scene, with zoom and pan. The view's x and y are the scene's pixel in the middle.
const COLOURS = {dark: "#ff5a4f", matched: "#28ff5a", unknown: "#ffd23f", fixed: "#5ab8ff", ghost: "#c792ff", undetected: "#ff9ad5"};
const map = $("#map"), pictures = new Map(), view = {scene: scenes[0], x: 0, y: 0, zoom: 1};
let drag = null, due = false;

const colour = ship => ship.review == "rejected" ? "#7c8791" : COLOURS[ship.status] ?? "#28ff5a";
const middle = ship => [ship.x + ship.w / 2, ship.y + ship.h / 2];
const toScreen = (x, y) => [(x - view.x) * view.zoom + map.clientWidth / 2, (y - view.y) * view.zoom + map.clientHeight / 2];
const toScene = (x, y) => [(x - map.clientWidth / 2) / view.zoom + view.x, (y - map.clientHeight / 2) / view.zoom + view.y];
const wholeZoom = () => Math.min(map.clientWidth / view.scene.width, map.clientHeight / view.scene.height);

// Decoded when it is first needed. The least recently used are let go.
function picture(address) {
  let image = pictures.get(address);
  if (!image) (image = Object.assign(new Image(), {src: address})).addEventListener("load", redraw);
  pictures.delete(address);
  pictures.set(address, image);
  if (pictures.size > 1500) pictures.delete(pictures.keys().next().value);
  return image;
}

function redraw() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => { due = false; drawMap(); });
}

function fit(scene = view.scene) {
  Object.assign(view, {scene, x: scene.width / 2, y: scene.height / 2});
  view.zoom = wholeZoom();
  redraw();
}

function zoomBy(factor, at = [map.clientWidth / 2, map.clientHeight / 2]) {
  const before = toScene(...at);
  view.zoom = Math.min(Math.max(view.zoom * factor, wholeZoom() / 2), Math.max(32, wholeZoom()));
  const after = toScene(...at);
  pan(before[0] - after[0], before[1] - after[1]);
}

function pan(right, down) {
  view.x = Math.min(Math.max(view.x + right, 0), view.scene.width);
  view.y = Math.min(Math.max(view.y + down, 0), view.scene.height);
  redraw();
}

// A ship that is plain to see already leaves the view as it is.
function reveal(ship) {
  if (ship.scene != view.scene) fit(ship.scene);
  const [x, y] = toScreen(...middle(ship)), side = Math.max(ship.w, ship.h);
  const inside = x > 20 && y > 20 && x < map.clientWidth - 20 && y < map.clientHeight - 20;
  if (inside && (view.zoom >= 1 || side * view.zoom > 30)) return redraw();
  [view.x, view.y] = middle(ship);
  if (view.zoom < 1) view.zoom = Math.max(view.zoom, Math.min(4, map.clientWidth / 4 / side));
  redraw();
}

function drawMap() {
  const {scene} = view, pen = map.getContext("2d"), ratio = devicePixelRatio;
  [map.width, map.height] = [map.clientWidth * ratio, map.clientHeight * ratio];
  pen.scale(ratio, ratio);
  pen.imageSmoothingEnabled = view.zoom < 1.5;
  const lay = (address, x1, y1, x2, y2) => {
    const [left, top] = toScreen(x1, y1), [right, bottom] = toScreen(x2, y2);
    if (right < 0 || bottom < 0 || left > map.clientWidth || top > map.clientHeight) return;
    const image = picture(address);
    if (image.complete) pen.drawImage(image, left, top, right - left, bottom - top);
  };
  lay(scene.overview, 0, 0, scene.width, scene.height);
  if (view.zoom > 0.5) for (const [x1, y1, x2, y2, address] of scene.chips) lay(address, x1, y1, x2, y2);
  pen.globalAlpha = 0.35;
  if (scene.mask) lay(scene.mask[2], 0, 0, scene.mask[0], scene.mask[1]);
  pen.globalAlpha = 1;
  for (const ship of onMap()) {
    const [x, y] = toScreen(...middle(ship)), [w, h] = [ship.w, ship.h].map(side => Math.max(side * view.zoom + 4, 9));
    pen.setLineDash(ship.review == "rejected" || ship.status == "undetected" ? [3, 3] : []);
    [pen.strokeStyle, pen.lineWidth] = [colour(ship), ["accepted", "added"].includes(ship.review) ? 2.5 : 1.2];
    pen.strokeRect(x - w / 2, y - h / 2, w, h);
    pen.setLineDash([]);
    pen.strokeStyle = "#fff";
    if (ship.id == state.ship) pen.strokeRect(x - w / 2 - 5, y - h / 2 - 5, w + 10, h + 10);
  }
  [pen.strokeStyle, pen.fillStyle, pen.lineWidth, pen.font] = ["#fff", "#fff", 1.5, "13px system-ui"];
  [pen.shadowColor, pen.shadowBlur] = ["#000", 4];
  if (drag?.adding) pen.strokeRect(...drag.from, drag.to[0] - drag.from[0], drag.to[1] - drag.from[1]);
  drawGuides(pen);
}

// The cross in the middle, the scale and north.
function drawGuides(pen) {
  const line = (...points) => { pen.beginPath(); points.forEach(point => pen.lineTo(...point)); pen.stroke(); };
  const [x, y, bottom] = [map.clientWidth / 2, map.clientHeight / 2, map.clientHeight - 14];
  for (const [right, down] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) line([x + 12 * right, y + 12 * down], [x + 17 * right, y + 17 * down]);
  const here = place(view.scene, view.x, view.y);
  const metres = (right, down) => {
    const there = place(view.scene, view.x + right, view.y + down);
    return [wrap(there[0] - here[0]) * Math.cos(here[1] * Math.PI / 180) * 111320, (there[1] - here[1]) * 111130];
  };
  const unit = (here ? Math.hypot(...metres(1, 0)) : 1) / view.zoom, power = 10 ** Math.floor(Math.log10(140 * unit));
  const length = [5, 2, 1].find(step => step * power <= 140 * unit) * power;
  line([14, bottom - 5], [14, bottom], [14 + length / unit, bottom], [14 + length / unit, bottom - 5]);
  pen.fillText(map.dataset.scale = !here ? `${length} px` : length < 1000 ? `${length} m` : `${length / 1000} km`, 19, bottom - 6);
  if (!here) return;
  const [[a, b], [c, d]] = [metres(1, 0), metres(0, 1)], handed = Math.sign(a * d - b * c);
  const [right, down] = [-c, a].map(part => handed * part / Math.hypot(a, c)), at = (along, across = 0) =>
    [map.clientWidth - 42 + along * right - across * down, 42 + along * down + across * right];
  line(at(-16), at(16), at(8, 5), at(16), at(8, -5));
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillText("N", ...at(27));
  map.dataset.north = Math.round(Math.atan2(right, -down) * 180 / Math.PI);
}

// The ship whose middle is nearest, among those whose marks hold the point.
function shipAt(point) {
  let best = null, least = Infinity;
  for (const ship of onMap()) {
    const [x, y] = toScreen(...middle(ship)).map((value, axis) => Math.abs(value - point[axis]));
    const hit = x <= Math.max(ship.w * view.zoom / 2 + 3, 9) && y <= Math.max(ship.h * view.zoom / 2 + 3, 9);
    if (hit && Math.hypot(x, y) < least) [best, least] = [ship, Math.hypot(x, y)];
  }
  return best;
}

map.onpointerdown = event => {
  const at = [event.offsetX, event.offsetY];
  drag = {from: at, to: at, adding: event.shiftKey || $("#add").ariaPressed == "true"};
  map.setPointerCapture(event.pointerId);
};
map.onpointermove = event => {
  if (!drag) return;
  const at = [event.offsetX, event.offsetY];
  if (!drag.adding) pan((drag.to[0] - at[0]) / view.zoom, (drag.to[1] - at[1]) / view.zoom);
  drag.to = at;
  drag.moved ||= Math.hypot(at[0] - drag.from[0], at[1] - drag.from[1]) > 4;
  redraw();
};
map.onpointerup = () => {
  if (!drag) return;
  const {from, to, adding, moved} = drag, ship = shipAt(to);
  drag = null;
  if (adding) addShip(toScene(...from), toScene(...moved ? to : from));
  else if (ship && !moved) go({ship: ship.id});
};
map.addEventListener("wheel", event => {
  event.preventDefault();
  zoomBy(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 120) / 350), [event.offsetX, event.offsetY]);
}, {passive: false});
new ResizeObserver(redraw).observe(map);

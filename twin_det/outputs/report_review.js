// The scenes, the analyst's decisions on them, and the download.
const $ = selector => document.querySelector(selector);
const scenes = [...document.querySelectorAll("script.scene")].map(script => JSON.parse(script.textContent));
const COLUMNS = "source x y w h score lon lat length_m orientation_deg uncertainty label id time width_m status mmsi vessel_name vessel_type review".split(" ");
const STORE = `shipwatch-${$("main").dataset.key}`;
const detected = scenes.flatMap((scene, number) => {
  scene.number = number;
  return scene.ships.map((ship, index) => ({...ship, scene, chip: scene.chips[index]}));
});

// Every step of the work, in order: the undo list is all that is stored.
let steps = [], ships = [];

function replay() {
  const byId = new Map(detected.map(ship => [ship.id, Object.assign(ship, {review: ""})]));
  for (const step of steps) {
    if (step.box) byId.set(step.ids[0], added(step));
    else for (const id of step.ids) if (byId.has(id)) byId.get(id).review = step.review;
  }
  ships = [...byId.values()];
  for (const ship of ships) if (ship.score == null && ship.review == "accepted") ship.review = "added";
}

function added({ids, image, box: [x, y, w, h]}) {
  const scene = scenes[image], [lon, lat] = place(scene, x + w / 2, y + h / 2)?.map(value => +value.toFixed(6)) ?? [];
  return {id: ids[0], scene, x, y, w, h, lon, lat, time: scene.time, label: "ship", review: "added"};
}

function load() {
  try {
    steps = JSON.parse(localStorage.getItem(STORE)) ?? [];
  } catch {
    cannotKeep();
  }
  replay();
}

function save() {
  replay();
  try {
    localStorage.setItem(STORE, JSON.stringify(steps));
  } catch {
    cannotKeep();
  }
}

function cannotKeep() {
  $("#warning").textContent = "This browser will not keep your work over a reload. Download it before you leave.";
  window.onbeforeunload = () => steps.length > 0 || undefined;
}

// Lon, lat between the corners of the scene's grid.
function place(scene, x, y) {
  if (!scene.grid) return null;
  const side = Math.sqrt(scene.grid.length);
  const [[column, across], [row, down]] = [x / scene.width, y / scene.height].map(share => {
    const cell = Math.min(Math.max(Math.floor(share * (side - 1)), 0), side - 2);
    return [cell, share * (side - 1) - cell];
  });
  const first = scene.grid[row * side + column], sum = [...first];
  for (const [right, below] of [[1, 0], [0, 1], [1, 1]]) {
    const corner = scene.grid[(row + below) * side + column + right];
    const weight = (right ? across : 1 - across) * (below ? down : 1 - down);
    sum[0] += weight * wrap(corner[0] - first[0]);
    sum[1] += weight * (corner[1] - first[1]);
  }
  return [wrap(sum[0]), sum[1]];
}

const wrap = lon => (lon + 540) % 360 - 180;
const row = ship => Object.fromEntries(COLUMNS.map(name => [name, name == "source" ? ship.scene.source : ship[name] ?? null]));

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], {type}));
  Object.assign(document.createElement("a"), {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

$("#geojson").onclick = () => download("reviewed.geojson", "application/geo+json", JSON.stringify({
  type: "FeatureCollection",
  scenes: scenes.map(scene => scene.source),
  features: ships.map(ship => ({
    type: "Feature",
    geometry: ship.lon == null ? null : {type: "Point", coordinates: [ship.lon, ship.lat]},
    properties: row(ship),
  })),
}));

$("#csv").onclick = () => {
  // A spreadsheet takes some texts for formulas.
  const cell = (value, name) => typeof value != "string" ? value ?? ""
    : `"${value.replace(/^[=+\-@\t\r]/, name == "source" ? "./$&" : "'$&").replaceAll('"', '""')}"`;
  const lines = ships.map(ship => Object.entries(row(ship)).map(([name, value]) => cell(value, name)).join());
  download("reviewed.csv", "text/csv", [COLUMNS.join(), ...lines, ""].join("\r\n"));
};

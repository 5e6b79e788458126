const RUN_UP_SECONDS = 0.5; // A recogniser's times are rough.
const byId = (id) => document.getElementById(id);
const { name: recording, query, at } = document.body.dataset;
const transcript = byId("transcript");
const isClean = () => transcript.classList.contains("clean");
const player = createPlayer({ isShown: (word) => !(isClean() && word.classList.contains("cut")) });
const { audio, keys } = player;

function complain(message) {
  byId("trouble").textContent = message;
  byId("trouble").hidden = false;
}

// The server has escaped all text in these parts. Null, after a message, if there is none to show.
async function fetchPart(path, values) {
  const response = await fetch(`${path}?${new URLSearchParams({ name: recording, ...values })}`).catch(() => null);
  if (response?.ok) return response.text();
  const page = response && new DOMParser().parseFromString(await response.text(), "text/html");
  complain(page?.querySelector("main p")?.textContent ?? "The server does not answer. Is `cesura serve` still running?");
  return null;
}

function setView(clean) {
  if (clean === isClean()) return;
  transcript.classList.toggle("clean", clean);
  for (const word of transcript.querySelectorAll("[data-other]")) {
    [word.textContent, word.dataset.other] = [word.dataset.other, word.textContent];
  }
  for (const button of byId("views").children) button.ariaPressed = (button.value === "clean") === clean;
  sessionStorage.clean = clean;
  const word = player.current();
  if (clean && word?.classList.contains("cut")) player.step(1);
  else if (word) player.reveal();
}

let summariesAsked = 0;
async function loadSummary() {
  const asked = ++summariesAsked;
  const part = await fetchPart("/summary", { words: byId("length").value, q: byId("about")?.checked ? query : "" });
  if (part !== null && asked === summariesAsked) byId("summary").innerHTML = part;
}

function hear(row) {
  const word = player.numbered.get(row);
  player.choose(word);
  if (!audio || !word?.dataset.start) return;
  audio.currentTime = Math.max(word.dataset.start - RUN_UP_SECONDS, 0);
  player.play();
}

// The timeline of a long recording is millions of pixels wide, so only the tiles in view exist.
function watchTimeline() {
  const [plot, scroller] = [byId("plot"), byId("scroller")];
  const width = Number(plot.dataset.tile);
  const tiles = new Map();
  let loading = false;
  async function load() {
    if (loading || !byId("tracks").open) return;
    const first = Math.floor(scroller.scrollLeft / width);
    const right = Math.min(scroller.scrollLeft + scroller.clientWidth + width / 2, plot.width.baseVal.value - 1);
    const wanted = Array.from({ length: Math.floor(right / width) - first + 1 }, (_, index) => first + index);
    const tile = wanted.find((each) => !tiles.has(each));
    if (tile === undefined) return;
    loading = true;
    const part = await fetchPart("/tile", { tile });
    plot.insertAdjacentHTML("afterbegin", part ?? "<g></g>");
    tiles.set(tile, plot.firstElementChild);
    plot.querySelector(`[data-word="${player.current()?.dataset.word}"]`)?.classList.add("current");
    for (const [number, element] of tiles) {
      if (Math.abs(number - first) > wanted.length + 2 && tiles.delete(number)) element.remove();
    }
    loading = false;
    load();
  }
  scroller.addEventListener("scroll", load);
  new ResizeObserver(load).observe(scroller);
  byId("tracks").addEventListener("toggle", load);
}

function changeSpeed(by) {
  audio.playbackRate = Math.min(Math.max(audio.playbackRate + by, 0.5), 3);
  byId("speed").value = `${audio.playbackRate}×`;
}

// A sentence opens at its first word that the view shows.
function opensSentence(word) {
  for (let each = word; !each.classList.contains("opens"); ) {
    each = each.previousElementSibling;
    if (!(isClean() && each.classList.contains("cut"))) return false;
  }
  return true;
}

function stepSentence(by) {
  const item = document.activeElement.closest("#summary li");
  if (item) (by > 0 ? item.nextElementSibling : item.previousElementSibling)?.firstElementChild.focus();
  else player.step(by, opensSentence);
}

const isMatch = (word) => word.classList.contains("match");
Object.assign(keys, {
  ArrowUp: () => stepSentence(-1),
  ArrowDown: () => stepSentence(1),
  p: () => player.step(-1, isMatch),
  n: () => player.step(1, isMatch),
  v: () => setView(!isClean()),
  s: () => byId("summary").querySelector("button")?.focus(),
});

player.numbered.get(at)?.classList.add("match"); // A hit may be spelled unlike the query.
const matches = transcript.querySelectorAll(".match").length;
const [count, previous, next] = byId("matches").children;
byId("matches").hidden = !matches;
count.textContent = `${matches.toLocaleString("en")} ${matches === 1 ? "match" : "matches"}`;
previous.addEventListener("click", keys.p);
next.addEventListener("click", keys.n);
for (const button of byId("views").children) button.addEventListener("click", () => setView(button.value === "clean"));
for (const control of [byId("length"), byId("about")]) control?.addEventListener("change", loadSummary);
byId("summary").addEventListener("click", (event) => hear(event.target.closest("button")?.dataset.row));
// After a click, Space should play, and not press the same button again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());

if (audio) {
  Object.assign(keys, {
    t: () => byId("tracks").toggleAttribute("open"),
    "-": () => changeSpeed(-0.25),
    "+": () => changeSpeed(0.25),
    "=": () => changeSpeed(0.25),
  });
  audio.addEventListener("error", () => complain("The audio cannot be read here; `cesura serve` prints why."));
  // In a low window, the words matter more.
  if (byId("plot").height.baseVal.value > innerHeight / 2.5) byId("tracks").open = false;
  watchTimeline();
}
new ResizeObserver(() => player.current() && player.reveal()).observe(transcript);
setView(sessionStorage.clean === "true");
if (at) {
  player.choose(player.numbered.get(at));
  if (audio?.readyState) hear(at);
  else audio?.addEventListener("loadedmetadata", () => hear(at), { once: true });
}
loadSummary();

// Ties the <audio>, the timeline and the words of #transcript together. The first two may be absent.
// Every element that stands for a word has its data-word; those in the transcript may have a data-start.
function createPlayer({ onMark = () => {}, isShown = () => true } = {}) {
  const audio = document.querySelector("audio");
  const [plot, playhead, scroller, transcript] = ["plot", "playhead", "scroller", "transcript"].map(
    (id) => document.getElementById(id),
  );
  const scale = Number(plot?.dataset.scale);
  const words = [...transcript.querySelectorAll("[data-word]")];
  const numbered = new Map(words.map((word) => [word.dataset.word, word]));
  const startOf = (word) => Number(word.dataset.start);
  const timed = words.map((word) => [startOf(word), word]).filter(([start]) => !Number.isNaN(start));
  timed.sort(([a], [b]) => a - b);
  let current = null;
  let heard = null; // the word at the playhead; a reader may have chosen another

  function wordAt(time) {
    let [low, high] = [0, timed.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (timed[middle][0] <= time + 0.005) low = middle + 1; // Seeking lands a hair early.
      else high = middle;
    }
    while (low > 1 && !isShown(timed[low - 1][1])) low--;
    return timed[Math.max(low - 1, 0)]?.[1];
  }

  function mark(word, on) {
    const twins = plot?.querySelectorAll(`[data-word="${word.dataset.word}"]`) ?? [];
    for (const part of [word, ...twins]) part.classList.toggle("current", on);
    word.tabIndex = on ? 0 : -1;
    word.setAttribute("aria-current", on);
    onMark(word, on);
  }

  function depth(word) {
    const top = word.getBoundingClientRect().top - transcript.getBoundingClientRect().top;
    return top / transcript.clientHeight;
  }

  function reveal(word) {
    // Text out of sight may have an estimated height, so that the first move falls short.
    for (let move = 0; move < 3 && !(depth(word) >= 0 && depth(word) < 0.85); move++) {
      transcript.scrollTop += (depth(word) - 1 / 3) * transcript.clientHeight;
    }
  }

  function show(word, insist) {
    // A reader who has scrolled away is left there.
    const following = insist || !current || !isShown(current) || Math.abs(depth(current) - 0.5) < 0.6;
    const focused = document.activeElement === current;
    if (current) mark(current, false);
    mark((current = word), true);
    if (focused) word.focus({ preventScroll: true });
    if (following) reveal(word);
  }

  function draw(insist) {
    if (plot) {
      const x = audio.currentTime * scale;
      playhead.setAttribute("transform", `translate(${x} 0)`);
      const left = x - scroller.scrollLeft;
      if (left < 0 || left > 0.85 * scroller.clientWidth) scroller.scrollLeft = x - 0.15 * scroller.clientWidth;
    }
    const latest = wordAt(audio.currentTime);
    if (latest !== heard) show((heard = latest), insist);
  }

  let frame;
  function follow() {
    cancelAnimationFrame(frame);
    draw(false);
    if (!audio.paused) frame = requestAnimationFrame(follow);
  }

  function choose(word) {
    if (!word) return;
    if (audio && word.dataset.start) {
      audio.currentTime = startOf(word);
      heard = wordAt(startOf(word));
      draw(false);
    }
    show(word, true);
  }

  function step(by, wanted = () => true) {
    let place = words.indexOf(current) + by;
    while (words[place] && !(isShown(words[place]) && wanted(words[place]))) place += by;
    choose(words[place]);
  }

  // A browser may refuse to play before the reader has touched the page; its own controls still work.
  const play = () => audio?.play().catch(() => {});
  const keys = {
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    " ": () => (audio?.paused ? play() : audio?.pause()),
  };

  audio?.addEventListener("play", follow);
  audio?.addEventListener("seeking", () => draw(true));
  document.addEventListener("click", (event) => {
    const word = event.target.closest("#plot [data-word], #transcript [data-word]");
    if (word && getSelection().isCollapsed) choose(numbered.get(word.dataset.word));
    else if (plot?.contains(event.target)) {
      audio.currentTime = (event.clientX - plot.getBoundingClientRect().left) / scale;
    }
  });
  document.addEventListener("keydown", (event) => {
    const own = event.key === " " || event.key.startsWith("Arrow") ? "audio, summary, " : "";
    const pressing = event.key === " " && event.target.matches("button:not([data-word])");
    if (event.altKey || event.ctrlKey || event.metaKey || pressing || !keys[event.key]) return;
    if (event.target.matches(`${own}input, select`)) return;
    event.preventDefault();
    keys[event.key]();
  });
  // Some browsers click a focused button when Space is released.
  transcript.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());

  heard = wordAt(0);
  if (words.length) show(heard ?? words[0], true);
  return { audio, numbered, keys, choose, step, play, current: () => current, reveal: () => reveal(current) };
}

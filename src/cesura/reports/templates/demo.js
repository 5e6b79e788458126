createPlayer({
  onMark(word, on) {
    document.querySelector(`#detail > [data-word="${word.dataset.word}"]`).hidden = !on;
  },
});

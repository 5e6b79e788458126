// The keys of every page: to the search box and back, and up and down a list.
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const query = document.getElementById("query");
  const items = [...document.querySelectorAll("a.item")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") event.target.blur();
  else if (step && items.length) (items[items.indexOf(event.target) + step] ?? (step < 0 ? query : event.target)).focus();
  else if (event.key === "/" && !event.target.matches("[type=search]")) {
    query.focus();
    query.select();
  } else return;
  event.preventDefault();
});

const picker = document.querySelector("select");

function show() {
  const place = picker.selectedOptions[0].dataset.place;
  let shown = 0;
  for (const offer of document.querySelectorAll("article")) {
    offer.hidden = !offer.dataset.boards.split(" ").includes(place);
    shown += !offer.hidden;
  }
  document.querySelector("#nothing").hidden = !place || shown > 0;
}

// The site does not know where it is served from.
for (const link of document.querySelectorAll("a.address")) {
  const url = new URL(link.href);
  url.username = url.password = "";
  link.textContent = url.href.replaceAll("'", "%27");
}

// The address keeps the choice, so that it can be sent to someone.
function follow() {
  const named = [...picker.options].find((option) => `#${option.value}` === location.hash);
  if (named) named.selected = true;
  show();
}
picker.addEventListener("change", () => {
  history.replaceState(null, "", `#${picker.value}`);
  show();
});
addEventListener("hashchange", follow);
follow();

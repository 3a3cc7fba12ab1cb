// The views and structures. They come from the server's catalogue, as do their buttons.
import { api, byId, element } from "./shared.js";

export const { views, structures } = await api("catalogue");
export const structuresIn = (view) => structures.filter((structure) => structure.view === view);

function button(name, key) {
  const made = element("button", "", name[0].toUpperCase() + name.slice(1));
  made.value = name;
  made.dataset.key = key;
  return made;
}

byId("views").replaceChildren(...views.map((view, place) => button(view, place + 1)));
byId("structures").replaceChildren(...structures.map(({ name }) => button(name, `structure ${name}`)));

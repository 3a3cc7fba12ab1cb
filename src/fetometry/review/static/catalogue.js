// The views and structures. They come from the server's catalogue, as do their buttons.
import { api, byId, keyButton } from "./shared.js";

export const { views, structures } = await api("catalogue");
export const structuresIn = (view) => structures.filter((structure) => structure.view === view);
export const structureNamed = (name) => structures.find((structure) => structure.name === name);

const button = (name, key) => Object.assign(keyButton(name[0].toUpperCase() + name.slice(1), key), { value: name });

byId("views").replaceChildren(...views.map((view, place) => button(view, place + 1)));
byId("structures").replaceChildren(...structures.map(({ name }) => button(name, `structure ${name}`)));

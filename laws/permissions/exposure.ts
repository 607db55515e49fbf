import * as z from "zod";
import { SetupKind, sandboxCanChange, setupIsRefused } from "../../model/permissions/exposure.ts";
import { isInside, Segments } from "../../model/permissions/path.ts";
import { law } from "../law.ts";

const Places = z.array(Segments);

export const way_through_a_writable_folder_is_exposed = law({
  says: "a sandbox can change a file if any step of the way to it is in a writable folder other than the root",
  restates: true,
  forAll: { place: Segments, folder: Segments, otherPlace: Segments, otherFolder: Segments },
  given: ({ place, folder }) => folder.length > 0 && isInside(folder, place),
  holds: ({ place, folder, otherPlace, otherFolder }) =>
    sandboxCanChange([otherPlace, place], [otherFolder, folder]),
});

export const nothing_else_is_exposed = law({
  says: "no other file is taken for one that it can change",
  restates: true,
  forAll: { way: Places, writable: Places },
  given: ({ way, writable }) =>
    way.every((place) => writable.every((folder) => folder.length === 0 || !isInside(folder, place))),
  holds: ({ way, writable }) => !sandboxCanChange(way, writable),
});

export const no_venv_is_built_from_an_exposed_file = law({
  says: "no venv is built from requirements that the sandbox can change, though one that is there is used",
  restates: true,
  forAll: { plan: SetupKind, isExposed: z.boolean() },
  holds: ({ plan, isExposed }) => setupIsRefused(plan, isExposed) === (plan === "build" && isExposed),
});

export const exposed_folder_exposes_its_files = law({
  says: "if a sandbox can change a folder, everything below that folder counts as changeable too",
  forAll: { folder: Segments, file: Segments, writable: Places },
  given: ({ folder, file, writable }) => isInside(folder, file) && sandboxCanChange([folder], writable),
  holds: ({ file, writable }) => sandboxCanChange([file], writable),
});

import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import { ImageSize, ImageTotals, imageStep, NO_IMAGES } from "../../model/output/image.ts";
import { invariant, law, machine, same } from "../law.ts";

const isSmall = ({ bytes, width, height }: ImageSize): boolean =>
  bytes <= 3_750_000 && width >= 1 && width <= 8000 && height >= 1 && height <= 8000;

export const image_is_shown_exactly_when_it_fits = law({
  says: "an image enters history exactly when it is within 8,000 pixels and 3.75 MB, and the conversation stays within 20 images and 15 MB",
  restates: true,
  forAll: { totals: ImageTotals, image: ImageSize },
  holds: ({ totals, image }) =>
    imageStep(totals, image).shown ===
    (isSmall(image) && totals.images < 20 && image.bytes <= 15_000_000 - totals.bytes),
});

export const album_counts_what_is_shown = law({
  says: "the count of a conversation's images starts at none, and grows by just those that are shown",
  restates: true,
  forAll: { totals: ImageTotals, image: ImageSize },
  holds: ({ totals, image }) => {
    const { state, shown } = imageStep(totals, image);
    const expected = shown ? { images: totals.images + 1, bytes: totals.bytes + image.bytes } : totals;
    return same(state, expected) && same(NO_IMAGES, { images: 0, bytes: 0 });
  },
});

const conversation = machine({
  setting: z.null(),
  state: ImageTotals,
  event: ImageSize,
  initial: () => NO_IMAGES,
  step: (_, totals, image) => imageStep(totals, image),
});

export const images_never_overfill_a_request = invariant(conversation, {
  says: "whatever images the tools return, those that reach the model are at most 20, and at most 15 MB together",
  ghost: z.strictObject({ images: Count, bytes: Count }),
  start: () => ({ images: 0, bytes: 0 }),
  track: ({ ghost, event, step }) =>
    step.shown ? { images: ghost.images + 1, bytes: ghost.bytes + event.bytes } : ghost,
  holds: ({ state, ghost }) => ghost.images <= 20 && ghost.bytes <= 15_000_000 && same(state, ghost),
});

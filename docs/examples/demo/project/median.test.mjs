import assert from "node:assert/strict";
import { test } from "node:test";
import { median } from "./median.mjs";

test("the median of 2, 10 and 9 is 9", () => assert.equal(median([2, 10, 9]), 9));

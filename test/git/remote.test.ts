import { mayBeMirror } from "../../src/git/remote";

test.each([
  ["ssh://git@git.example.com:22/acme/fleet.git", false],
  ["https://git.example.com/acme/fleet", false],
  ["ssh://git@git.example.com:2222/acme/fleet", true],
  ["ssh://git@mirror.example.com/acme/fleet", true],
  ["ssh://git@git.example.com/acme/copy", true],
])("%s may be a mirror: %s", (url, expected) => {
  expect(mayBeMirror(url, "ssh://git@git.example.com/acme/fleet")).toBe(expected);
});

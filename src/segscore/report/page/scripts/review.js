// The controls of a review, which the report and the review sheet share.

const DECISION_KEYS = { a: "accept", e: "edit", r: "reject", u: "" };
const PAUSE_MS = 800;

/** The reviewer's name, the progress and the button that saves. `flagged` are the ids that wait for a decision. */
class ReviewBar {
  constructor(root, decisions, flagged) {
    Object.assign(this, { root, decisions, flagged, name: $(".reviewer", root) });
    this.name.oninput = () => decisions.nameReviewer(this.name.value);
    $(".save", root).onclick = () => decisions.save();
    decisions.addEventListener("change", () => this.show());
    this.show();
  }

  show() {
    const { root, decisions, flagged } = this;
    if (this.name.value.trim() !== decisions.reviewer) this.name.value = decisions.reviewer;
    const decided = flagged.filter((id) => decisions.own(id)?.decision).length;
    const unsaved = decisions.unsavedCount ? `, ${decisions.unsavedCount} not yet saved to a file` : "";
    $(".progress", root).textContent = `${decided} of ${flagged.length} flagged decided${unsaved}`;
    $(".save", root).disabled = !decisions.byContour.size;
    $(".refused", root).hidden = !decisions.isRefused;
    this.say("");
  }

  say(text) {
    $(".hint", this.root).textContent = text;
  }

  /** A decision needs a name. Without one, this asks for it. */
  hasName() {
    if (this.decisions.reviewer) return true;
    this.say("Type your name first, and press Enter.");
    this.name.focus();
    return false;
  }
}

/** Accept, edit or reject, with a comment, for the contour that `show` was last given. */
class DecisionForm {
  constructor(root, bar) {
    Object.assign(this, { root, bar, decisions: bar.decisions, comment: $(".comment", root) });
    this.buttons = $$(".choices button", root);
    // Buttons and not radio boxes, which the arrow keys for the slices would change.
    for (const button of this.buttons)
      button.onclick = () => this.decide(button.value === this.own?.decision ? "" : button.value);
    this.comment.onfocus = () => bar.hasName();
    this.comment.oninput = () => this.decisions.set(this.contour, { comment: this.comment.value });
    this.decisions.addEventListener("change", () => this.contour && this.show(this.contour));
  }

  get own() {
    return this.decisions.own(this.contour.contour_id);
  }

  decide(decision) {
    if ((decision || this.own) && this.bar.hasName()) this.decisions.set(this.contour, { decision });
  }

  show(contour) {
    this.contour = contour;
    const { own } = this;
    for (const button of this.buttons) button.setAttribute("aria-pressed", button.value === own?.decision);
    if (this.comment.value !== (own?.comment ?? "")) this.comment.value = own?.comment ?? "";
    const lines = this.decisions
      .on(contour.contour_id)
      .filter((record) => record.decision || record.comment)
      .map((record) => {
        const words = [record.decision, record.comment].filter(Boolean).join(". ");
        return element("div", { className: record === own ? "on-paper" : "" }, `${record.reviewer}: ${words}`);
      });
    $(".said", this.root).replaceChildren(...lines);
  }
}

/** The flagged contours by case, in whatever form the page knows them. */
class FlaggedCases {
  constructor(contours, caseOf) {
    Object.assign(this, { caseOf, byCase: new Map() });
    for (const contour of contours) this.byCase.set(caseOf(contour), [...this.beside(contour), contour]);
  }

  /** Those of the same case. */
  beside(contour) {
    return this.byCase.get(this.caseOf(contour)) ?? [];
  }

  /** The next or the previous within the case. From a contour that is not flagged, the first. */
  after(contour, by) {
    const place = this.beside(contour).indexOf(contour);
    return this.beside(contour)[place < 0 ? 0 : place + by];
  }

  /** The first of the next or the previous case. */
  afterCase(contour, by) {
    const cases = [...this.byCase.keys()];
    const place = cases.indexOf(this.caseOf(contour));
    return this.byCase.get(cases[place < 0 ? 0 : place + by])?.[0];
  }
}

/**
 * `page` has `current()`, `formOf(contour)`, `go(contour)` and `rest()`, which takes the focus out of a text box.
 * If a contour takes time to open, it also has `isLoading()`.
 */
class ReviewSteps {
  constructor(page, flagged, bar) {
    Object.assign(this, { page, flagged, bar, deafUntil: 0 });
    document.addEventListener("keydown", (event) => this.pressed(event));
  }

  pressed(event) {
    const contour = this.page.current();
    if (contour === undefined || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target.matches("input:is([type=text], [type=number], [type=search]), select")) {
      if (event.target.matches(".comment, .reviewer") && ["Enter", "Escape"].includes(event.key)) {
        event.preventDefault(); // or Escape would close the viewer
        this.page.rest();
      }
      return;
    }
    const [key, form] = [event.key.toLowerCase(), this.page.formOf(contour)];
    // If the key for a comment came too early, the comment's letters must not be taken for commands.
    const isTooEarly = this.page.isLoading?.() && key === "c";
    if (isTooEarly || event.timeStamp < this.deafUntil) {
      this.deafUntil = event.timeStamp + PAUSE_MS;
      this.bar.say("The contour was still opening, so these keys are ignored. Pause, and type them again.");
    } else if (key === "n" || key === "p") this.step(key === "n" ? 1 : -1, event.shiftKey);
    else if (form && key === "c") form.comment.focus();
    else if (form && Object.hasOwn(DECISION_KEYS, key)) form.decide(DECISION_KEYS[key]);
    else return;
    event.preventDefault();
  }

  step(by, toOtherCase = false) {
    const { page, flagged } = this;
    const next = toOtherCase ? flagged.afterCase(page.current(), by) : flagged.after(page.current(), by);
    const [word, key] = by > 0 ? ["later", "N"] : ["earlier", "P"];
    if (next !== undefined) this.bar.say("");
    else if (toOtherCase) this.bar.say(`No ${word} case has a flagged contour.`);
    else this.bar.say(`This case has no ${word} flagged contour. Shift+${key} goes to another case.`);
    if (next !== undefined) page.go(next);
  }
}

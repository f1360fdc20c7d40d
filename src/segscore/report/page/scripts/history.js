// A dialog as a step in the browser's history, so that Back closes it and does not leave the report.

class DialogHistory {
  /** `reopen` is called when Forward leads to the dialog again. */
  constructor(dialog, reopen) {
    this.dialog = dialog;
    history.replaceState(null, ""); // after a reload, the dialog is closed
    addEventListener("popstate", () => {
      if (history.state?.dialog !== dialog.id) dialog.close();
      else if (!dialog.open) reopen();
    });
    dialog.addEventListener("close", () => {
      if (dialog.open || history.state?.dialog !== dialog.id) return;
      this.leaving = new Promise((left) => addEventListener("popstate", left, { once: true }));
      history.back();
    });
  }

  async showDialog() {
    await this.leaving;
    if (history.state?.dialog !== this.dialog.id) history.pushState({ dialog: this.dialog.id }, "");
    if (!this.dialog.open) this.dialog.showModal();
  }
}

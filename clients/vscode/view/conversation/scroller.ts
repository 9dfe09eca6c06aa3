import { h, icon, labelled } from "../dom";

/** Keeps the end of growing content in view, except from a scroll up until the user is back at the end. */
export class Scroller {
  readonly element: HTMLElement;
  private readonly jump = h("button.secondary.jump", { ...labelled("Go to the end"), hidden: "" }, icon("arrow-down"));
  private following = true;
  private top = 0;
  private selecting = false;

  constructor(private readonly port: HTMLElement) {
    this.element = h("div.scroller", {}, port, this.jump);
    port.addEventListener("scroll", () => {
      this.look();
    });
    // A smooth scroll has hardly moved when the next text arrives.
    port.addEventListener("wheel", ({ deltaY }) => (this.following &&= deltaY >= 0 || port.scrollTop === 0), { passive: true });
    port.addEventListener("pointerdown", () => (this.selecting = true));
    for (const type of ["pointerup", "pointercancel", "blur"]) window.addEventListener(type, () => (this.selecting = false));
    // Opening a fold is reading too.
    port.addEventListener("click", ({ target }) => {
      if (!(target instanceof Element && target.closest("summary"))) return;
      this.following = false;
      requestAnimationFrame(() => (this.following = this.atEnd));
    });
    this.jump.addEventListener("click", () => {
      this.toEnd();
    });
    new ResizeObserver(() => {
      this.follow();
    }).observe(port);
  }

  private get atEnd(): boolean {
    return this.port.scrollHeight - this.port.scrollTop - this.port.clientHeight < 4;
  }

  private look(): void {
    const { scrollTop } = this.port;
    if (scrollTop > this.top && this.atEnd) this.following = true;
    else if (scrollTop < this.top && !this.atEnd) this.following = false;
    this.top = scrollTop;
    this.jump.hidden = this.following || this.atEnd;
  }

  /** Changes the content. `change` is told whether the user is at the end, and so reads nothing above. */
  around(change: (following: boolean) => void): void {
    this.look();
    change(this.following);
    this.follow();
  }

  toEnd(): void {
    [this.following, this.selecting] = [true, false];
    this.follow();
  }

  private follow(): void {
    if (this.following && !this.selecting) this.port.scrollTop = this.port.scrollHeight;
    this.top = this.port.scrollTop;
    this.jump.hidden = this.following || this.atEnd;
  }
}

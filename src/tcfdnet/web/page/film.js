import { loadImage } from "./api.js";
import { make } from "./dom.js";

/** A walk's frames, as a small animation. */
export function filmOf(path, parameters) {
  const strip = make("img", { alt: "" });
  const film = make("button.film", { ariaLabel: "Pause the animation", ariaPressed: false }, strip);
  loadImage(strip, path, parameters).then((headers) => {
    const animation = strip.animate({ translate: ["0", "-100%"] }, {
      duration: 1000 * headers.get("X-Seconds"),
      easing: `steps(${strip.naturalWidth / strip.naturalHeight})`,
      iterations: Infinity,
    });
    film.onclick = () => {
      const pausing = animation.playState === "running";
      animation[pausing ? "pause" : "play"]();
      film.ariaPressed = pausing;
    };
    if (matchMedia("(prefers-reduced-motion)").matches) film.click();
  }, () => film.remove());
  return film;
}

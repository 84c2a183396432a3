// One script tag that puts a chat button on another site. Styles are set on the elements
// themselves, so that the site's own neither reach them nor forbid them.
(() => {
  const { src, dataset } = document.currentScript;
  const { label = "在线咨询", color = "#0b6f63" } = dataset;
  const fixed = "all: initial; position: fixed; right: 8px; z-index: 2147483647; box-sizing: border-box;";
  const shadow = "box-shadow: 0 4px 20px rgb(0 0 0 / .35);";
  const [button, frame] = ["button", "iframe"].map((tag) => document.createElement(tag));
  button.style.cssText = `${fixed} ${shadow} bottom: 8px; padding: 10px 20px; border-radius: 24px;
    color: #fff; font: 600 16px/24px system-ui, sans-serif; cursor: pointer; outline: revert;`;
  button.style.background = color;
  frame.style.cssText = `${fixed} ${shadow} bottom: 60px; border-radius: 16px; background: Canvas;
    width: min(400px, 100% - 16px); height: min(680px, 100% - 68px);`;
  Object.assign(button, { type: "button", id: "xiaoyi-button" });
  Object.assign(frame, { title: label, allow: "clipboard-write", id: "xiaoyi-frame" });

  function show(open) {
    if (open && !frame.src) frame.src = new URL("..", src); // nothing is loaded until it is wanted
    frame.style.display = open ? "block" : "none";
    button.textContent = open ? "收起" : label;
    button.setAttribute("aria-expanded", open);
  }

  button.addEventListener("click", () => show(frame.style.display === "none"));
  show(false);
  const mount = () => document.body.append(button, frame);
  if (document.body) mount();
  else addEventListener("DOMContentLoaded", mount);
})();

// Runs before a page's own scripts, and answers the questions of tab.py.
(() => {
  const LONGEST_TIMER = 3000;
  // A timer that is set more often than this is a clock or a poll.
  const MOST_ROUNDS = 3;
  const timers = new Set();
  const rounds = new Map();
  const { setTimeout: later } = window;
  const address = location.href;

  for (const name of ["setTimeout", "setInterval"]) {
    const set = window[name];
    window[name] = (action, delay, ...rest) => {
      const id = set(action, delay, ...rest);
      const key = `${delay} ${action}`;
      rounds.set(key, (rounds.get(key) ?? 0) + 1);
      if (delay <= LONGEST_TIMER && rounds.get(key) <= MOST_ROUNDS) {
        timers.add(id);
        later(() => timers.delete(id), delay);
      }
      return id;
    };
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    const clear = window[name];
    window[name] = (id) => {
      timers.delete(id);
      clear(id);
    };
  }

  const look = () => [
    timers.size > 0 || document.readyState === "loading",
    (document.documentElement?.textContent.length ?? 0) + document.links.length,
  ];

  // The HTML, unless it has over `limit` bytes, and how much text it shows.
  const take = (limit) => {
    // After history.pushState(), relative links mean something else.
    if (location.href !== address && !document.querySelector("base[href]")) {
      document.head?.prepend(Object.assign(document.createElement("base"), { href: location.href }));
    }
    const html = `<!DOCTYPE html>${document.documentElement?.outerHTML ?? ""}`.toWellFormed();
    const fits = !limit || new Blob([html]).size <= limit;
    return [fits ? html : null, document.body?.innerText.trim().length ?? 0];
  };

  Object.defineProperty(window, "sitecrawler", { value: Object.freeze({ look, take }) });
})();

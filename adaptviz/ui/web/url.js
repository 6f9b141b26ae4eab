// Sets parameters of the URL, with no new entry in the history.

export default function ({ data: [parameters] }) {
  const url = new URL(location.href);
  for (const [name, values] of Object.entries(parameters)) {
    url.searchParams.delete(name);
    for (const value of values) url.searchParams.append(name, value);
  }
  history.replaceState(history.state, "", url);
}

// Shows the item that the reader asks for. The data comes from report/lookup.py.
// Every text is added as a text node, so nothing in the data is ever read as markup.
"use strict";
const data = JSON.parse(document.getElementById("lookup-data").textContent);
const [box, matches, card] = ["lookup-id", "lookup-matches", "lookup-item"].map(
  id => document.getElementById(id));
const MOST_MATCHES = 12, ALL_BARS = 11;

function make(tag, children, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
const named = text => make("bdi", [text]);
const aside = children => make("p", children, {className: "aside"});
const figure = (text, title) => {
  const cell = make("td", [text], {className: "figure"});
  if (title) cell.dataset.title = title;
  return cell;
};
const percent = thousandths => `${thousandths / 10}%`;
const whole = thousandths => `${Math.round(thousandths / 10)}%`;
const pairs = flat => flat.flatMap((value, i) => i % 2 ? [] : [[value, flat[i + 1]]]);
const link = item => make("button", [named(data.ids[item])], {onclick: () => show(item)});

function bar(name, share, average) {
  const fill = make("span", []), mark = make("i", []);
  fill.style.width = percent(share);
  mark.style.left = percent(average);
  const drawn = make("span", [fill, mark], {className: "bar"});
  return make("li", [make("span", [named(name)]), drawn, make("span", [percent(share)])]);
}

function distribution(axis, item) {
  const shares = new Map(pairs(axis.bars[item]));
  const shown = axis.outcomes.length <= ALL_BARS ? axis.outcomes.keys() : shares.keys();
  const bars = [...shown].map(i => bar(axis.outcomes[i], shares.get(i) ?? 0, axis.average[i]));
  const title = axis.name ? [" ", named(axis.name)] : [];
  const mean = axis.means.length ? [make("p", ["Mean", ...title, `: ${axis.means[item]}`])] : [];
  return make("div", [...mean, make("ul", bars, {className: "bars"})]);
}

function sources(item) {
  const [own, groups, both, features] = data.sources[item];
  const shares = [[own, "its own label"], [groups, "its groups"],
                  [both, "its features and groups together"], [features, "its features"],
                  [1000 - own - groups - both - features, "the average label"]];
  const parts = shares.filter(([share]) => share >= 5).map(([share, name]) => `${whole(share)} from ${name}`);
  return make("p", [`This comes ${parts.join(" and ")}. `,
                    `The effective number of labels behind it is ${data.evidence[item]}.`]);
}

function group(item, [position, weight]) {
  const [name, size, labelled, members, summary] = data.groups[position];
  const others = [labelled - data.labelled[item], size - 1];
  const said = typeof summary == "string" ? [summary && `mean ${summary}`]
    : pairs(summary).flatMap(([i, share]) => [`${whole(share)} `, named(data.axes[0].outcomes[i])]);
  return make("tr", [
    make("td", [named(name)]),
    figure(data.sources[item][1] + data.sources[item][2] ? whole(weight) : "–", "pull"),
    figure(others.map(count => count.toLocaleString("en")).join(" of "), "others labelled"),
    make("td", said),
    make("td", members.filter(other => other != item).map(link)),
  ]);
}

function groups(item) {
  const own = pairs(data.groupsOf[item]);
  if (!own.length) return make("p", ["It shares no group with another item."]);
  const titles = ["Group", "Pull", "Others labelled", "Its labels say", "For example"];
  const head = titles.map((title, i) => make("th", [title], {className: i == 1 || i == 2 ? "figure" : ""}));
  return make("table", [make("thead", [make("tr", head)]), ...own.map(pair => group(item, pair))]);
}

function show(item) {
  const place = data.places[item] ? [`, ${data.places[item]} in `, named(data.file)] : [];
  card.replaceChildren(
    make("h3", ["Item ", named(data.ids[item])]),
    aside([data.labelled[item] ? "Labelled" : "Predicted", ...place]),
    make("div", data.axes.map(axis => distribution(axis, item)), {className: "pictures"}),
    sources(item),
    groups(item),
  );
}

function search() {
  const typed = box.value.trim(), wanted = typed.toLowerCase(), found = [];
  for (let item = 0; wanted && item < data.ids.length; item++) {
    if (data.ids[item].toLowerCase().includes(wanted)) found.push(item);
  }
  const exact = found.find(item => data.ids[item] == typed);
  const others = found.filter(item => item != (exact ?? found[0]));
  const more = others.length > MOST_MATCHES ? [`and ${others.length - MOST_MATCHES} more`] : [];
  matches.replaceChildren(
    ...others.length ? ["Also: ", ...others.slice(0, MOST_MATCHES).map(link), ...more] : []);
  if (found.length) show(exact ?? found[0]);
  else if (wanted) card.replaceChildren(make("p", ["No item's id contains ", named(typed), "."]));
}

box.addEventListener("input", search);
show(Math.max(data.labelled.indexOf(0), 0));

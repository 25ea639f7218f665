// Queues tickets as a game would, and shows the messages of their sockets. Received data is only ever inserted as text.

import { callAPI, setNotice } from "./session.js";

const generatePlayerID = () => `player_${Math.random().toString(36).slice(2, 7)}`;
const cloneTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

// Runs the playground's form until signal is aborted, which happens when the operator leaves the page.
export function runPlayground(form, signal) {
  const notice = document.getElementById("refused");
  const runAction = (action) => action().then(() => setNotice(notice), (error) => setNotice(notice, error.message));
  const queueTicket = async (players, skill) => {
    const request = { ...JSON.parse(form.more.value || "{}"), player_ids: players, game_mode: form.mode.value, region: form.region.value, skill };
    watchTicket(await callAPI("POST /api/matchmaking/tickets", request), runAction, signal);
  };

  form.players.value = generatePlayerID();
  form.addEventListener("submit", ({ submitter }) => runAction(async () => {
    const skill = form.skill.valueAsNumber;
    if (submitter?.name === "fill") {
      const seats = Number(form.mode.selectedOptions[0].dataset.players);
      const band = Number(form.mode.selectedOptions[0].dataset.band);
      const range = 0.8 * Math.min(band, 50);
      for (let i = 0; i < seats; i++) {
        const offset = range * (Math.random() - 0.5);
        await queueTicket([generatePlayerID()], Number((skill + offset).toPrecision(4)));
      }
    } else {
      await queueTicket(form.players.value.split(",").map((id) => id.trim()), skill);
      form.players.value = generatePlayerID();
    }
  }));
}

function watchTicket(ticket, runAction, signal) {
  const card = cloneTemplate("ticket-card");
  const findPart = (name) => card.querySelector(`[data-part=${name}]`);
  const started = performance.now();
  let matchID;
  findPart("players").textContent = ticket.player_ids.join(", ");
  findPart("players").href = `/console/ticket?id=${ticket.ticket_id}`;
  findPart("cancel").onclick = () => runAction(() => callAPI(`DELETE /api/matchmaking/tickets/${ticket.ticket_id}`));
  for (const answer of ["accept", "decline"]) {
    const players = answer === "accept" ? ticket.player_ids : ticket.player_ids.slice(0, 1);
    findPart(answer).onclick = () => runAction(async () => {
      for (const player_id of players) await callAPI(`POST /api/matchmaking/matches/${matchID}/${answer}`, { player_id });
    });
  }
  document.getElementById("tickets").prepend(card);

  // The host of ticket.ws may differ from the console's, and the content security policy allows only the latter.
  const { pathname, search } = new URL(ticket.ws);
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}${pathname}${search}`);
  signal.addEventListener("abort", () => socket.close());
  socket.onerror = () => (findPart("state").textContent = "disconnected");
  socket.onmessage = ({ data }) => {
    const { type, ticket_id, match_id, ...message } = JSON.parse(data);
    matchID = match_id;
    findPart("state").textContent = type;
    findPart("state").dataset.state = type;
    findPart("cancel").hidden = type !== "searching" && !message.requeued;
    findPart("accept").hidden = !message.accept_deadline_ms;
    findPart("decline").hidden = !message.accept_deadline_ms;
    findPart("match").hidden = !matchID;
    findPart("match").href = `/console/match?id=${matchID}`;

    const line = cloneTemplate("message-line");
    const [time, name, fields] = line.querySelector("summary").children;
    time.textContent = `${((performance.now() - started) / 1000).toFixed(1)} s`;
    name.textContent = type;
    fields.textContent = JSON.stringify(message);
    line.querySelector("pre").textContent = JSON.stringify(JSON.parse(data), null, 2);
    findPart("messages").append(line);
  };
}

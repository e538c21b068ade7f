"""An AI agent for Conversas, on any OpenAI-compatible server. agents.md says how to run it."""

import os
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx
from standardwebhooks import Webhook, WebhookVerificationError

INSTRUCTIONS = """You answer a shop's customers. Be brief, and write in the customer's language.
Never invent facts about orders or prices: when you cannot help, or a person is asked for, call hand_over."""
TOOLS = {
    "current_time": "The shop's date and time.",
    "hand_over": "Passes the conversation to a person.",
}
MOST_STEPS = 4

webhook = Webhook(os.environ["WEBHOOK_SECRET"])
hub = httpx.Client(
    base_url=os.environ["HUB_URL"], headers={"Authorization": f"Bearer {os.environ['HUB_TOKEN']}"}
)
llm = httpx.Client(
    base_url=os.environ["LLM_URL"],
    headers={"Authorization": f"Bearer {os.environ.get('LLM_KEY', 'none')}"},
    timeout=25,
)


def to_chat(message: dict[str, Any]) -> dict[str, Any]:
    heard = [part["text"] for part in message["parts"] if part["type"] == "transcription"]
    text = message["text"] or " ".join(heard) or f"[{message['contentType']}]"
    return {"role": "user" if message["direction"] == "INBOUND" else "assistant", "content": text}


def think(chat: list[dict[str, Any]]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {}}
    tools = [
        {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}
        for name, description in TOOLS.items()
    ]
    request = {"model": os.environ["LLM_MODEL"], "messages": chat, "tools": tools, "max_tokens": 500}
    return llm.post("/chat/completions", json=request).raise_for_status().json()["choices"][0]["message"]


def answer(call_id: str, data: dict[str, Any]) -> None:
    thread = f"/api/conversations/{data['conversationId']}"
    chat = [{"role": "system", "content": INSTRUCTIONS}, *map(to_chat, data["context"]["messages"])]
    for step in range(MOST_STEPS):
        said = think(chat)
        calls = said.get("tool_calls") or []
        if not calls and said.get("content"):
            # The key makes a repeated call send nothing twice. 409 means that a person has taken over.
            # Some models put their reasoning first, and end it with this tag.
            reply = {
                "text": said["content"].rpartition("</think>")[2].strip(),
                "inReplyTo": data["messageId"],
            }
            response = hub.post(f"{thread}/messages", json=reply, headers={"Idempotency-Key": call_id})
            if response.status_code != 409:
                response.raise_for_status()
            return
        if {call["function"]["name"] for call in calls} != {"current_time"}:
            break
        chat.append(said)
        for number, call in enumerate(calls):
            output = datetime.now().astimezone().isoformat(timespec="minutes")
            chat.append({"role": "tool", "tool_call_id": call["id"], "content": output})
            part = {
                "type": "tool-call",
                "toolCallId": f"{call_id}-{step}-{number}",
                "toolName": "current_time",
                "state": "result",
                "input": {},
                "output": output,
            }
            hub.post(f"{thread}/timeline", json={"type": "tool", "parts": [part]}).raise_for_status()
    hub.post(f"{thread}/handover", json={"message": "The AI could not answer."}).raise_for_status()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        """Answers only when the work is done, so that the hub calls again if it was not."""
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            event = webhook.verify(body, dict(self.headers))
            if event["type"] == "agent.reply_requested":
                answer(event["id"], event["data"])
            status = 204
        except WebhookVerificationError:
            status = 401
        except httpx.HTTPError as error:
            self.log_error("%s", error)
            status = 502
        self.send_response(status)
        self.end_headers()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8100))), Handler)
    print(f"Listening on port {server.server_port}", flush=True)
    server.serve_forever()

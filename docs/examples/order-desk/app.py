"""An order desk: an agent with two function tools and a structured answer, behind FastAPI."""

import json
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, HTTPException
from openai import OpenAI, OpenAIError
from pydantic import BaseModel, ValidationError

MAX_TURNS = 40
INSTRUCTIONS = "You answer questions about orders. Cancel one only if the customer asks for that."
ORDERS = {"A-17": "shipped on Monday", "B-22": "not yet packed"}

app = FastAPI()
model = OpenAI()


class Question(BaseModel):
    message: str


class Answer(BaseModel):
    reply: str
    needs_human: bool


def get_order(order_id: str) -> str:
    """Says where an order is."""
    return ORDERS.get(order_id, "There is no such order.")


def cancel_order(order_id: str) -> str:
    """Cancels an order that has not been shipped."""
    if ORDERS.get(order_id) != "not yet packed":
        return "This order cannot be cancelled."
    ORDERS[order_id] = "cancelled"
    return "The order is cancelled."


TOOLS: dict[str, Callable[..., str]] = {tool.__name__: tool for tool in (get_order, cancel_order)}
PARAMETERS = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
OFFERED: list[Any] = [
    {"type": "function", "function": {"name": name, "description": tool.__doc__, "parameters": PARAMETERS}}
    for name, tool in TOOLS.items()
]
FORMAT: Any = {"type": "json_schema", "json_schema": {"name": "answer", "schema": Answer.model_json_schema()}}


def run_tool(name: str, arguments: str) -> str:
    try:
        return TOOLS[name](**json.loads(arguments))
    except (KeyError, TypeError, ValueError) as error:
        return f"The call failed: {error}"


def converse(question: str) -> Answer:
    messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": question}]
    for _ in range(MAX_TURNS):
        completion = model.chat.completions.create(
            model="gpt-4.1", messages=messages, tools=OFFERED, response_format=FORMAT
        )
        choice = completion.choices[0]
        if choice.finish_reason not in ("stop", "tool_calls"):
            raise HTTPException(502, f"The model's answer is incomplete: {choice.finish_reason}")
        if not choice.message.tool_calls:
            return Answer.model_validate_json(choice.message.content or "")
        messages.append(choice.message)
        for call in choice.message.tool_calls:
            result = run_tool(call.function.name, call.function.arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    raise HTTPException(502, "The model took too many turns.")


@app.post("/chat")
def chat(question: Question) -> Answer:
    try:
        return converse(question.message)
    except (OpenAIError, ValidationError, json.JSONDecodeError) as error:
        raise HTTPException(502, f"The model failed: {error}") from error

"""The terminal chat: line editing and colour for a person, plain lines for a pipe."""

import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter

from app import chat as chats
from app.assistant import Assistant
from app.questions import chosen_by_number
from app.reply import Exchange, Reply
from app.terminal.text import footer, reply_text, sources_text
from app.terminal.why import explanation_text
from config.chat import ReplySettings
from config.errors import UserError
from config.settings import changed
from data_preprocess.plain import without_controls

_HELP = """\
/new           开始新对话
/sources       查看上一个回答的来源
/why           查看上一个回答的候选问题、把握和检查
/set [名 值]   查看或修改设置；/set writing free 让模型用自己的话回答
/save [文件]   把这次对话存成文本文件
/help          显示这份说明
/quit          退出（也可以按 Ctrl-D）；Ctrl-C 打断正在生成的回答"""


class Chat:
    def __init__(self, assistant: Assistant, settings: ReplySettings) -> None:
        self._assistant, self._settings = assistant, settings
        self._replies: list[Reply] = []
        self._id = chats.new_chat_id()
        self._interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self._commands: dict[str, Callable[[str], str]] = {
            "/new": self._new,
            "/sources": self._sources,
            "/why": self._why,
            "/set": self._set,
            "/save": self._save,
            "/help": lambda _: _HELP,
        }

    def run(self) -> None:
        for line in filter(None, map(str.strip, self._lines())):
            name, _, rest = line.partition(" ")
            try:
                if name.lower() in ("/quit", "/exit"):
                    return
                if not name.startswith("/"):
                    offered = self._replies[-1].suggestions if self._replies else []
                    self._answer(chosen_by_number(line, offered))
                elif command := self._commands.get(name.lower()):
                    click.echo(command(rest.strip()))
                else:
                    raise UserError(f"没有 {name} 这个命令，输入 /help 查看。")
            except UserError as error:
                hint = "" if name.startswith("/") else self._assistant.messages.text("refused")
                click.echo(without_controls(f"{error}{hint}"), err=True)

    def _lines(self) -> Iterator[str]:
        if not self._interactive:
            yield from sys.stdin
            return
        click.echo(f"{self._assistant.messages.text('hello')}输入 /help 查看命令。")
        completer = WordCompleter([*self._commands, "/quit"], sentence=True)
        session: PromptSession[str] = PromptSession(
            "你：", completer=completer, complete_while_typing=False
        )
        while True:
            try:
                yield session.prompt()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return

    def _answer(self, question: str) -> None:
        history = [Exchange(each.question, each.answer) for each in self._replies]
        stopped = threading.Event()
        label = f"{self._assistant.messages.name}：" if self._interactive else ""
        chat = chats.Chat(question, history, self._id)
        verdict = self._assistant.guard.review(chat)
        if verdict.urgency:
            today = click.style(self._assistant.messages.text("today"), fg="yellow", bold=True)
            click.echo(today, color=self._interactive)
        try:
            for piece in self._assistant.answer(chat, verdict, self._settings, stopped.is_set):
                if isinstance(piece, str):
                    click.echo(
                        click.style(label, fg="green", bold=True) + piece if label else piece,
                        nl=False,
                    )
                    label = ""
                else:
                    self._replies.append(piece)
                    click.echo(
                        "\n" + click.style(footer(piece), dim=True) + "\n", color=self._interactive
                    )
                    if piece.suggestions and self._interactive:
                        click.echo("输入序号就可以选择。\n")
        except KeyboardInterrupt:
            stopped.set()
            if not self._interactive:
                raise
            click.echo("\n（已停止）\n")

    def _new(self, _: str) -> str:
        self._replies.clear()
        self._id = chats.new_chat_id()
        return "已开始新对话。"

    def _sources(self, _: str) -> str:
        if not self._replies or not self._replies[-1].sources:
            return "没有可以查看的来源。"
        return sources_text(self._replies[-1])

    def _why(self, _: str) -> str:
        return explanation_text(self._replies[-1]) if self._replies else "还没有回答。"

    def _set(self, words: str) -> str:
        if words:
            name, *values = words.replace("=", " ").split() or [""]
            if len(values) != 1:
                raise UserError("用法：/set 名 值，如 /set top_k 8")
            value = None if values[0].lower() == "none" else values[0]
            self._settings = changed(
                self._settings, {name.lstrip("-").replace("-", "_").lower(): value}, "/set"
            )
        return "\n".join(f"{name} = {value}" for name, value in vars(self._settings).items())

    def _save(self, name: str) -> str:
        path = Path(name or "xiaoyi-chat.txt").expanduser()
        try:
            with path.open("x", encoding="utf-8") as file:
                file.writelines(
                    reply_text(each, with_question=True) + "\n" for each in self._replies
                )
        except FileExistsError:
            raise UserError(f"{path} 已经存在，请换一个文件名。") from None
        except (OSError, ValueError) as error:
            raise UserError(f"无法保存到 {path}：{getattr(error, 'strerror', error)}") from None
        return without_controls(f"已保存到 {path}")

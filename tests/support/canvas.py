"""A stand-in for Canvas on loopback, with a second server for its file store.

It follows Canvas's API documentation (submissions, pagination, throttling, file uploads) and, for
what a grade does to a group and to late work, the behaviour of Canvas's source. It needs only the
standard library, and knows nothing of heldout.
"""

import itertools
import json
import math
import re
import threading
from collections import Counter
from datetime import UTC, datetime
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "1234~stand-in-token-of-the-teacher"
TEACHER = 8000
COURSE = "/api/v1/courses/12"
ASSIGNMENT = f"{COURSE}/assignments/34"
SUBMISSION = rf"{ASSIGNMENT}/submissions/(\d+)"
FAULTS = ("429", "403", "502", "drop before", "drop after", "cut short")


class Canvas:
    def __init__(self, title="hw1", due="2025-10-11T06:59:59Z", page_size=10, **details):
        self.assignment = {
            "id": 34,
            "name": title,
            "points_possible": 100.0,
            "grading_type": "points",
            "due_at": due,
            "published": True,
            "post_manually": False,
            "group_category_id": None,
            "grade_group_students_individually": False,
        } | details
        self.users, self.submissions, self.groups, self.files = {}, {}, {}, {}
        self.inactive, self.page_size = set(), page_size
        # The course's late policy: a percentage of the points possible for each started day.
        self.late_percent = 0
        # Given a request's method and path, one of FAULTS, "404" or None.
        self.fault = lambda method, path: None
        # Each request's server, method and path, and its Authorization header.
        self.log, self.faults_met = [], Counter()
        self._ids, self._lock = itertools.count(9000), threading.Lock()
        self._servers = [_serve(self, "site"), _serve(self, "store")]
        self.site, self.store = (f"http://127.0.0.1:{one.server_port}" for one in self._servers)
        self.address = f"{self.site}/courses/12"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    # What people do in Canvas.

    def enrol(self, user, due=None):
        login = f"s{user}"
        self.users[user] = {
            "id": user,
            "name": f"Student {user}",
            "login_id": login,
            "sis_user_id": f"00{user}",
            "email": f"{login}@example.org",
        }
        self.submissions[user] = {
            "user_id": user,
            "cached_due_date": due or self.assignment["due_at"],
            **dict.fromkeys(["attempt", "submitted_at", "late_policy_status", "excused"]),
            **dict.fromkeys(["entered_score", "grader_id", "posted_at"]),
            "grade_matches_current_submission": True,
            "submission_history": [],
            "submission_comments": [],
        }

    def group(self, name, *users):
        self.assignment["group_category_id"] = 56
        for members in self.groups.values():
            members[:] = [user for user in members if user not in users]
        self.groups.setdefault(name, []).extend(users)

    def hand_in(self, user, files, time="2025-10-10T17:00:00Z"):
        attachments = [self._store(name, data) for name, data in files.items()]
        for member in self._group_of(user):
            own = self.submissions[member]
            attempt = {"attempt": (own["attempt"] or 0) + 1, "submitted_at": time}
            # An attempt with no file has no such key.
            attempt |= {"attachments": attachments} if files else {}
            own.pop("attachments", None)
            own |= attempt | {"late_policy_status": None}
            own["grade_matches_current_submission"] = own["entered_score"] is None
            own["submission_history"].append({"user_id": member} | attempt)

    def grade(self, user, score, grader=TEACHER):
        for member in self._graded_with(user):
            own = self.submissions[member]
            if member == user or not own["excused"]:
                own |= {"entered_score": score, "grader_id": grader, "excused": False}
                own["grade_matches_current_submission"] = True
                own["submission_history"] += own["submission_history"][-1:]
                if not self.assignment["post_manually"]:
                    own["posted_at"] = "2025-10-20T00:00:00Z"

    def excuse(self, user):
        self.submissions[user] |= {"excused": True, "entered_score": None}

    def misbehave(self, seed, share):
        random = Random(seed)
        self.fault = lambda *_: random.choice(FAULTS) if random.random() < share else None

    # What they see there.

    def scores(self):
        scores = {user: self._shown(user)["score"] for user in self.submissions}
        return {user: score for user, score in scores.items() if score is not None}

    def reports(self, user):
        comments = self.submissions[user]["submission_comments"]
        return [self.files[file["id"]]["data"] for one in comments for file in one["attachments"]]

    def count(self, method, server="site"):
        return sum(entry[:2] == (server, method) for entry in self.log)

    def _group_of(self, user):
        return next((members for members in self.groups.values() if user in members), [user])

    def _graded_with(self, user):
        is_alone = self.assignment["grade_group_students_individually"]
        return [user] if is_alone else self._group_of(user)

    def _store(self, name, data):
        self.files[number := next(self._ids)] = {"name": name, "data": data, "is_ready": True}
        return self._file(number)

    def _file(self, number):
        file = self.files[number]
        url = f"{self.site}/files/{number}/download?download_frd=1"
        return {"id": number, "display_name": file["name"], "size": len(file["data"]), "url": url}

    def _shown(self, user, include=()):
        own = dict(self.submissions[user])
        for name in {"submission_history", "submission_comments"}.difference(include):
            del own[name]
        seconds = 0
        if own["submitted_at"] and own["cached_due_date"]:
            seconds = (_time(own["submitted_at"]) - _time(own["cached_due_date"])).total_seconds()
        status, entered = own["late_policy_status"], own["entered_score"]
        late = not own["excused"] and (status == "late" if status else seconds > 0)
        taken = None
        if late and entered is not None:
            share = max(1, math.ceil(seconds / 86400)) * self.late_percent / 100
            taken = min(entered, share * self.assignment["points_possible"])
        score = entered and entered - (taken or 0)
        return own | {"late": late, "points_deducted": taken, "score": score}

    # The API. An answer is a status, a body, and headers.

    def answer(self, server, method, url, headers, body):
        path, query = urlsplit(url).path, parse_qs(urlsplit(url).query)
        if server == "store":
            return self._in_store(method, path, headers, body)
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            said = {"errors": [{"message": "Invalid access token."}]}
            return 401, said, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'}
        form, include = parse_qs(body.decode()), query.get("include[]", ())
        if method == "PUT" and (match := re.fullmatch(SUBMISSION, path)):
            return self._update(int(match[1]), form)
        if method == "POST" and re.fullmatch(f"{SUBMISSION}/comments/files", path):
            self.files[number := next(self._ids)] = {"name": form["name"][0], "is_ready": False}
            signed = {"key": f"attachments/{number}", "Signature": f"a+b/{number}="}
            return 200, {"upload_url": f"{self.store}/upload", "upload_params": signed}, {}
        if match := re.fullmatch(r"/files/(\d+)/download", path):
            return 302, b"", {"Location": f"{self.store}/attachments/{match[1]}?signature=secret"}
        if match := re.fullmatch(r"/api/v1/files/(\d+)(/create_success)?", path):
            self.files[int(match[1])]["is_ready"] |= bool(match[2])
            return 200, self._file(int(match[1])), {}
        active = [user for user in self.users if user not in self.inactive]
        if path == f"{COURSE}/assignments":
            return self._page(url, [{"id": 33, "name": "Reading quiz"}, self.assignment])
        if path == f"{COURSE}/users":
            return self._page(url, active, self.users.get)
        if path in (f"{ASSIGNMENT}/submissions", f"{COURSE}/students/submissions"):
            users = sorted(map(int, query.get("student_ids[]", self.submissions)))
            return self._page(url, users, lambda user: self._shown(user, include))
        if path == "/api/v1/group_categories/56/groups":
            return self._page(url, [{"id": n, "name": one} for n, one in enumerate(self.groups, 1)])
        if match := re.fullmatch(r"/api/v1/groups/(\d+)/users", path):
            return self._page(url, list(self.groups.values())[int(match[1]) - 1], self.users.get)
        return 404, {"errors": [{"message": "The specified resource does not exist."}]}, {}

    def _page(self, url, items, show=lambda item: item):
        parts = urlsplit(url)
        query = parse_qs(parts.query)
        size = min(int(query.get("per_page", [10])[0]), self.page_size)
        start = int(query.get("page", ["bookmark:0"])[0].removeprefix("bookmark:"))
        links = [f'<{self.site}{url}>; rel="current"']
        if start + size < len(items):
            following = urlencode(query | {"page": f"bookmark:{start + size}"}, doseq=True)
            links.append(f'<{self.site}{parts.path}?{following}>; rel="next"')
        return 200, list(map(show, items[start : start + size])), {"link": ",".join(links)}

    def _update(self, user, form):
        files = list(map(int, form.get("comment[file_ids][]", ())))
        if not all(self.files[file]["is_ready"] for file in files):
            return 401, {"status": "unauthorized"}, {}
        if grade := form.get("submission[posted_grade]"):
            self.grade(user, float(grade[0]))
        if status := form.get("submission[late_policy_status]"):
            for member in self._graded_with(user):
                self.submissions[member] |= {"late_policy_status": status[0], "excused": False}
        if text := form.get("comment[text_comment]"):
            comment = {"id": next(self._ids), "author_id": TEACHER, "comment": text[0]}
            comment["attachments"] = list(map(self._file, files))
            for member in self._group_of(user) if "comment[group_comment]" in form else [user]:
                self.submissions[member]["submission_comments"].append(comment)
        return 200, self._shown(user, ["submission_comments"]), {}

    def _in_store(self, method, path, headers, body):
        if method == "GET":
            return 200, self.files[int(path.rpartition("/")[2])]["data"], {}
        whole = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body
        parts = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in BytesParser().parsebytes(whole).get_payload()
        }
        number = int(parts["key"].rpartition(b"/")[2])
        is_signed = parts["Signature"] == f"a+b/{number}=".encode()
        if list(parts) != ["key", "Signature", "file"] or not is_signed:
            return 403, b"<Error>The signature does not match.</Error>", {}
        # The documentation allows both ways to finish, so each takes its turn.
        is_ready = self.count("POST", "store") % 2 == 0
        self.files[number] |= {"data": parts["file"], "is_ready": is_ready}
        place = f"{self.site}/api/v1/files/{number}{'' if is_ready else '/create_success?uuid=A'}"
        return 201 if is_ready else 301, b"", {"Location": place}


def _time(text):
    return datetime.fromisoformat(text).astimezone(UTC)


def _serve(canvas, name):
    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with canvas._lock:
                canvas.log.append((name, self.command, self.path, self.headers["Authorization"]))
                fault = canvas.fault(self.command, self.path)
                canvas.faults_met[fault] += 1
                if fault in ("429", "403"):
                    status = int(fault) if name == "site" else 503
                    reply = status, b"403 Forbidden (Rate Limit Exceeded)\n", {}
                elif fault in ("502", "404"):
                    reply = int(fault), b"<html>Error</html>", {}
                elif fault != "drop before":
                    reply = canvas.answer(name, self.command, self.path, self.headers, body)
            self.close_connection = fault in ("drop before", "drop after", "cut short")
            if fault not in ("drop before", "drop after"):
                self.reply(*reply, is_cut=fault == "cut short")

        do_GET = do_POST = do_PUT = handle_any

        def reply(self, status, body, headers, is_cut):
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for header in (headers | {"Content-Length": len(data)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if is_cut else data)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    # A client that is killed leaves its connection broken.
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return server

// Takes the same environment variables as MLflow's own client.
#include "worker/loggers/mlflow/server.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *xl_mlflow_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

xl_status xl_parse_tracking_uri(xl_arena *arena, const char *uri, const char **bare) {
    if (strncasecmp(uri, "http://", 7) != 0 && strncasecmp(uri, "https://", 8) != 0)
        return xl_fail(XL_BAD_INPUT, "must start with http:// or https://; for a folder or a "
                                     "database, run `mlflow server` on it and give its address");
    const char *start = strchr(uri, '/') + 2;
    const char *at = strrchr(start, '@');
    if (at && start + strcspn(start, "/?#@") < at)
        return xl_fail(XL_BAD_INPUT, "has one of / ? # @ before its last @: write those as %%2F "
                                     "%%3F %%23 %%40, or set MLFLOW_TRACKING_USERNAME and "
                                     "MLFLOW_TRACKING_PASSWORD");
    const char *host = at ? at + 1 : start;
    if (strcspn(host, "/:") == 0 || strpbrk(host, "?# \t\r\n"))
        return xl_fail(XL_BAD_INPUT, "must be a server's address, such as http://HOST:5000, with "
                                     "no ?, # or space");
    *bare = xl_format(arena, "%.*s%s", (int)(start - uri), uri, host);
    return XL_OK;
}

// A line break would end the header, and files of tokens often end in one.
static const char *read_token(xl_arena *arena) {
    const char *token = xl_mlflow_variable("MLFLOW_TRACKING_TOKEN");
    return token ? xl_format(arena, "%.*s", (int)strcspn(token, "\r\n"), token) : NULL;
}

xl_status xl_open_mlflow(const xl_tracking *tracking, const char *uri, xl_mlflow *server) {
    const char *insecure = xl_or_empty(xl_mlflow_variable("MLFLOW_TRACKING_INSECURE_TLS"));
    xl_http_settings settings = {
        .authorities = xl_mlflow_variable("MLFLOW_TRACKING_SERVER_CERT_PATH"),
        .certificate = xl_mlflow_variable("MLFLOW_TRACKING_CLIENT_CERT_PATH"),
        .insecure = strcasecmp(insecure, "true") == 0 || strcmp(insecure, "1") == 0};
    if (settings.insecure && settings.authorities)
        return xl_fail(XL_BAD_INPUT, "MLFLOW_TRACKING_INSECURE_TLS and "
                                     "MLFLOW_TRACKING_SERVER_CERT_PATH are both set: unset one");
    if (!strchr(uri, '@')) {
        settings.user = xl_mlflow_variable("MLFLOW_TRACKING_USERNAME");
        settings.password = xl_mlflow_variable("MLFLOW_TRACKING_PASSWORD");
        settings.token = read_token(tracking->arena);
    }
    int length = (int)strlen(uri);
    while (uri[length - 1] == '/')
        length--;
    *server =
        (xl_mlflow){.root = xl_format(tracking->arena, "%.*s/api/2.0/mlflow", length, uri),
                    .has_credentials = strchr(uri, '@') || settings.password || settings.token};
    XL_TRY(xl_load_http(tracking->arena, &server->http));
    return server->http->open(tracking, settings, &server->client);
}

// A server or a proxy may repeat the credentials, in any encoding, so then only its code is shown.
static xl_status fail_refused(xl_arena *arena, xl_mlflow *self, const char *call,
                              const json_t *answer) {
    const char *code = xl_or_empty(json_string_value(json_object_get(answer, "error_code")));
    if (code[strspn(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")] == '\0')
        snprintf(self->code, sizeof self->code, "%s", code);
    const char *message = json_string_value(json_object_get(answer, "message"));
    char *detail =
        message && !self->has_credentials ? xl_format(arena, " (%.300s)", message) : (char[]){""};
    for (char *each = detail; *each; each++)
        *each = (char)(iscntrl((unsigned char)*each) ? ' ' : *each);
    const char *remedy = "";
    if (self->status == 401 || self->status == 403)
        remedy = "; check MLFLOW_TRACKING_TOKEN or MLFLOW_TRACKING_USERNAME and _PASSWORD, and the "
                 "server's --allowed-hosts";
    else if (!answer && self->status < 500)
        remedy = "; check the tracking URI";
    return xl_fail(XL_FAILED, "the MLflow server answered %s with HTTP %ld%s%s%s%s", call,
                   self->status, *self->code ? " " : "", self->code, detail, remedy);
}

static xl_status send_call(xl_arena *arena, xl_mlflow *self, const char *call,
                           xl_http_request request, json_t **answer) {
    xl_http_reply reply;
    self->status = 0;
    self->code[0] = '\0';
    request.url = xl_format(arena, "%s/%s", self->root, call);
    if (self->http->send(arena, self->client, request, &reply) != XL_OK)
        return xl_fail(XL_FAILED, "no answer from the MLflow server: %s", xl_error_message());
    self->status = reply.status;
    json_t *parsed = xl_own_json(arena, json_loads(reply.body, JSON_ALLOW_NUL, NULL));
    if (answer)
        *answer = parsed;
    return reply.status == 200 && parsed ? XL_OK : fail_refused(arena, self, call, parsed);
}

xl_status xl_mlflow_get(xl_arena *arena, xl_mlflow *self, const char *call, const char *parameter,
                        const char *value, json_t **answer) {
    return send_call(arena, self, call, (xl_http_request){.parameter = parameter, .value = value},
                     answer);
}

xl_status xl_mlflow_post(xl_arena *arena, xl_mlflow *self, const char *call, json_t *body,
                         json_t **answer) {
    if (!body)
        return xl_fail(XL_BAD_INPUT, "a name for MLflow's %s is not UTF-8", call);
    const xl_http_request request = {.json = xl_json_text(arena, xl_own_json(arena, body))};
    return send_call(arena, self, call, request, answer);
}

bool xl_mlflow_said(const xl_mlflow *self, const char *error_code) {
    return strcmp(self->code, error_code) == 0;
}

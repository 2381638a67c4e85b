// HTTP, in a module of its own: loading libcurl and TLS would slow the start of every command.
#pragma once

#include "worker/loggers/logger.h"

// Any text may be NULL.
typedef struct {
    const char *user, *password; // for Basic authentication, which comes before the token
    const char *token;
    const char *authorities, *certificate; // PEM files: whom to trust, and the client's own
    bool insecure;
} xl_http_settings;

typedef struct {
    const char *url;
    const char *parameter, *value; // the query, if there is one
    const char *json;              // makes it a POST
} xl_http_request;

typedef struct {
    long status;
    const char *body;
} xl_http_reply;

typedef struct xl_http_client xl_http_client;

typedef struct {
    // The tracking's arena owns the client, and its expiry ends any request.
    xl_status (*open)(const xl_tracking *tracking, xl_http_settings settings,
                      xl_http_client **client);
    // Fails if no reply comes. The message holds nothing of the URL.
    xl_status (*send)(xl_arena *arena, xl_http_client *client, xl_http_request request,
                      xl_http_reply *reply);
} xl_http;

xl_status xl_load_http(xl_arena *arena, const xl_http **http);

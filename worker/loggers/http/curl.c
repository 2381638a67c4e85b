// The HTTP module. It follows no redirect, so credentials go only where they were meant to.
#include <curl/curl.h>
#include <stdlib.h>

#include "worker/loggers/http/http.h"

enum { CONNECT_SECONDS = 15, REQUEST_SECONDS = 120, POLL_MILLISECONDS = 50, MAX_REPLY = 16 << 20 };

struct xl_http_client {
    const xl_tracking *tracking;
    CURLM *transfers; // keeps the connection between requests
    CURL *handle;
    struct curl_slist *headers;
};

// Before libcurl 7.84, two loggers' threads could not both leave this to their first handle.
__attribute__((constructor)) static void start_library(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void release(void *client) {
    const xl_http_client *self = client;
    curl_easy_cleanup(self->handle);
    curl_multi_cleanup(self->transfers);
    curl_slist_free_all(self->headers);
}

static size_t keep_reply(char *bytes, size_t size, size_t count, void *stream) {
    return ftell(stream) > MAX_REPLY ? 0 : fwrite(bytes, size, count, stream);
}

static void secure(CURL *handle, xl_http_settings settings) {
    if (settings.user && settings.password) {
        curl_easy_setopt(handle, CURLOPT_USERNAME, settings.user);
        curl_easy_setopt(handle, CURLOPT_PASSWORD, settings.password);
    } else if (settings.token) {
        curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, settings.token);
    }
    if (settings.authorities)
        curl_easy_setopt(handle, CURLOPT_CAINFO, settings.authorities);
    curl_easy_setopt(handle, CURLOPT_SSLCERT, settings.certificate);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, settings.insecure ? 0L : 1L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, settings.insecure ? 0L : 2L);
}

static xl_status open_client(const xl_tracking *tracking, xl_http_settings settings,
                             xl_http_client **client) {
    xl_http_client *self = XL_NEW(tracking->arena, xl_http_client);
    *self = (xl_http_client){tracking, curl_multi_init(), curl_easy_init(),
                             curl_slist_append(NULL, "Content-Type: application/json")};
    xl_arena_defer(tracking->arena, release, self);
    if (!self->transfers || !self->handle || !self->headers ||
        !curl_slist_append(self->headers, "Expect:"))
        return xl_fail(XL_FAILED, "libcurl cannot start");
    curl_easy_setopt(self->handle, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(self->handle, CURLOPT_USERAGENT, "explaunch/" XL_VERSION);
    curl_easy_setopt(self->handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(self->handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(self->handle, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    curl_easy_setopt(self->handle, CURLOPT_WRITEFUNCTION, keep_reply);
    secure(self->handle, settings);
    *client = self;
    return XL_OK;
}

static CURLcode transfer(const xl_http_client *self) {
    int count = 0;
    curl_multi_add_handle(self->transfers, self->handle);
    while (curl_multi_perform(self->transfers, &count) == CURLM_OK && count > 0 &&
           !xl_tracking_expired(self->tracking))
        curl_multi_poll(self->transfers, NULL, 0, POLL_MILLISECONDS, NULL);
    const CURLMsg *done = curl_multi_info_read(self->transfers, &count);
    const CURLcode result = done ? done->data.result : CURLE_OPERATION_TIMEDOUT;
    curl_multi_remove_handle(self->transfers, self->handle);
    return result;
}

static xl_status send_request(xl_arena *arena, xl_http_client *self, xl_http_request request,
                              xl_http_reply *reply) {
    if (request.parameter) {
        char *value = curl_easy_escape(self->handle, request.value, 0);
        request.url = xl_format(arena, "%s?%s=%s", request.url, request.parameter, value);
        curl_free(value);
    }
    curl_easy_setopt(self->handle, CURLOPT_URL, request.url);
    if (request.json)
        curl_easy_setopt(self->handle, CURLOPT_POSTFIELDS, request.json);
    else
        curl_easy_setopt(self->handle, CURLOPT_HTTPGET, 1L);
    char *body = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&body, &size);
    if (!stream)
        return xl_fail_errno(XL_FAILED, "cannot hold a reply");
    curl_easy_setopt(self->handle, CURLOPT_WRITEDATA, stream);
    const CURLcode result = transfer(self);
    fclose(stream);
    xl_arena_defer(arena, free, body);
    reply->body = xl_or_empty(body);
    curl_easy_getinfo(self->handle, CURLINFO_RESPONSE_CODE, &reply->status);
    return result == CURLE_OK ? XL_OK : xl_fail(XL_FAILED, "%s", curl_easy_strerror(result));
}

const xl_http xl_curl = {open_client, send_request};

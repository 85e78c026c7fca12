#include "matrix/stream.h"

#include "matrix/transfer.h"

Message stream_post(Context *cx, Lane *lane, View data, int root)
{
    const Message message = {++cx->stream.posted};
    cx->stream.data[message.serial % STREAM_DEPTH] = data;
    cx->stream.roots[message.serial % STREAM_DEPTH] = root;
    lane_after(cx->link, lane);
    transfer_broadcast(cx, data, root);
    return message;
}

void stream_await(Context *cx, Message message, Lane *lane)
{
    if (message.serial)
        lane_after(lane, cx->link);
}

Index stream_read_head(Context *cx, Message message)
{
    Index head = 0;
    if (!message.serial)
        return head;
    const View data = cx->stream.data[message.serial % STREAM_DEPTH];
    const int root = cx->stream.roots[message.serial % STREAM_DEPTH];
    const Index size = (Index)type_size(data.type);
    Index first[2] = {0};
    if (comm_rank(cx->comm) == root)
        lane_read(cx->link, view_reshaped(data, 0, 1, ((Index)sizeof head + size - 1) / size), first);
    head = first[0];
    comm_broadcast(cx->comm, &head, sizeof head, root);
    return head;
}

void stream_reclaim(Context *cx, Message message, Lane *lane)
{
    stream_await(cx, message, lane);
}

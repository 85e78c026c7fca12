/* The fast lane's word to the products that yield to it: see local/room.h. */
kernel THREADS(1) void post_signal(global int *signal, const long ticket)
{
    *signal = ticket;
}

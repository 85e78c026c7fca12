/* The fast queue's word to the products that yield to it: see local/product/reservation.h. */
kernel THREADS(1) void post_signal(global int *signal, const long ticket)
{
    *signal = ticket;
}

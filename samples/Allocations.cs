// Allocates known amounts from known methods, for `heapdb record --alloc`.
// Each line of input names one piece of work, and is answered when that is done.
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop
{
    class Order { public long Id, Customer, Total; }
    class Line { public long Price; }

    static class Allocations
    {
        const MethodImplOptions Visible = MethodImplOptions.NoInlining;
        const long Megabyte = 1000000;

        public static object Latest; // so that nothing is optimised away

        [MethodImpl(Visible)] static void NewOrder() { Latest = new Order { Id = 1, Customer = 2, Total = 3 }; }
        [MethodImpl(Visible)] static void NewLine() { Latest = new Line { Price = 1 }; }
        [MethodImpl(Visible)] static void NewReceipt() { Latest = new byte[1000]; }
        [MethodImpl(Visible)] static void NewPage(int size) { Latest = new short[size / 2]; }
        [MethodImpl(Visible)] static void NewThumbnail() { Latest = new int[90000 / 4]; }
        [MethodImpl(Visible)] static void NewPhoto() { Latest = new long[300000 / 8]; }

        [MethodImpl(Visible)]
        static void Buy(int times)
        {
            for (int i = 0; i < times; i++)
            {
                NewOrder();
                NewLine();
                NewLine();
            }
        }

        [MethodImpl(Visible)]
        static void Refund(int times)
        {
            for (int i = 0; i < times; i++)
                NewOrder();
        }

        // 4 threads buy 5,000 times each; 777 refunds; 30 receipts; 3 photos.
        static void Few()
        {
            var threads = Enumerable.Range(0, 4).Select(_ => new Thread(() => Buy(5000))).ToList();
            threads.ForEach(thread => thread.Start());
            Refund(777);
            threads.ForEach(thread => thread.Join());
            for (int i = 0; i < 30; i++)
                NewReceipt();
            for (int i = 0; i < 3; i++)
                NewPhoto();
        }

        // The sites take turns, as in a real program. 250,000 rounds of 25 purchases and a receipt.
        static void Many()
        {
            for (int round = 0; round < 250000; round++)
            {
                Buy(25);
                NewReceipt();
                if (round % 100 == 0)
                    NewThumbnail();
                if (round % 250 == 0)
                    NewPhoto();
            }
        }

        // 300 MB of pages with sizes in this range, among about as many bytes of orders.
        static void Pages(int smallest, int largest)
        {
            var random = new Random(1);
            long pageBytes = 0, orders = 0;
            while (pageBytes < 300 * Megabyte)
            {
                int size = random.Next(smallest, largest + 1) / 8 * 8;
                int count = random.Next(smallest, largest + 1) / 40;
                NewPage(size);
                Refund(count);
                pageBytes += size;
                orders += count;
            }
            Console.Write("{0} {1} ", pageBytes, orders);
        }

        static void Main()
        {
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("done"))
            {
                string[] words = line.Split(' ');
                if (words[0] == "few")
                    Few();
                else if (words[0] == "many")
                    Many();
                else if (words[0] == "pages")
                    Pages(int.Parse(words[1]), int.Parse(words[2]));
            }
        }
    }
}

// Allocates arrays of one middling size, with which the sampling of older runtimes can keep step.
using System;
using System.Threading;

static class RegularArrays
{
    static readonly byte[][] Recent = new byte[500][];

    static void Work()
    {
        for (int turn = 0; ; turn++)
        {
            Recent[turn % Recent.Length] = new byte[20000];
            Thread.Sleep(1);
        }
    }

    static void Main()
    {
        new Thread(Work) { IsBackground = true }.Start();
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
